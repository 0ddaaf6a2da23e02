"""Detection of counts and ids in a file with one basket on each line.

Read as an item, a count survives deletions, and so marks every edited basket. An id would be
counted as the item of that number, and a table's rows would each be taken for a basket.
"""

from pathlib import Path

import polars as pl

from ppdm_duck.errors import DataError

_SAMPLE_SIZE = 2000
_MIN_FRACTION = 0.8  # of the lines, which allows for a header and a footer
_MIN_LINES = 3
_MIN_LINES_FOR_IDS = 10  # Fewer baskets can start with distinct items by chance.
_FIELD_INDICES = {"first": 0, "second": 1, "last": -1}


def check_only_items(baskets: pl.Series, path: Path) -> None:
    """Raise `DataError` if a field of the lists in `baskets` is an item count or an id."""
    if len(baskets) < _MIN_LINES:
        return
    stride = len(baskets) // _SAMPLE_SIZE + 1
    sample = baskets.gather_every(stride).cast(pl.List(pl.String))
    for label, index in _FIELD_INDICES.items():
        if _is_count(sample, index):
            raise DataError(
                f"The {label} field of the lines of {path} is the number of items on the line. It "
                "is no item, and in a release it would mark the edited baskets. Remove that field."
            )
    if _starts_with_id(baskets, sample, stride):
        raise DataError(
            f"The first field of the lines of {path} is a row number or an id, not an item. Remove "
            "that field or, if each line has one item, read the file as a table with a header."
        )


def _is_count(sample: pl.Series, index: int) -> bool:
    lengths, numbers = sample.list.len(), _parse_field(sample, index)
    # A count in the second field follows an id, which it does not count.
    matches = (numbers + (2 if index == 1 else 1) == lengths).fill_null(False)
    if not _is_mostly_true(matches):
        return False
    # Among numeric items, a frequent item can equal the commonest length by chance.
    other_lengths = matches.filter(lengths != lengths.mode().min())
    return _has_text_items(sample) or (len(other_lengths) > 1 and _is_mostly_true(other_lengths))


def _starts_with_id(baskets: pl.Series, sample: pl.Series, stride: int) -> bool:
    numbers = _parse_field(sample, 0)
    if _is_mostly_true(numbers.is_not_null()) and _has_text_items(sample):
        return True
    first_fields, other_fields = sample.list.first(), sample.list.slice(1).explode().drop_nulls()
    if len(sample) < _MIN_LINES_FOR_IDS or other_fields.is_empty():
        return False
    if _is_mostly_true(numbers.diff().slice(1) == stride):
        return True
    return (
        first_fields.n_unique() == len(first_fields)
        and _is_mostly_true(
            first_fields.str.contains("[0-9]") & ~first_fields.is_in(other_fields.implode())
        )
        and 2 * other_fields.n_unique() <= len(other_fields)
        and baskets.list.first().n_unique() == len(baskets)
    )


def _parse_field(sample: pl.Series, index: int) -> pl.Series:
    return sample.list.get(index, null_on_oob=True).cast(pl.Int64, strict=False)


def _has_text_items(sample: pl.Series) -> bool:
    """Return whether the fields are non-numeric, except one on each line."""
    text_count = int(sample.explode().cast(pl.Float64, strict=False).null_count())
    return text_count > 0 and text_count >= _MIN_FRACTION * int((sample.list.len() - 1).sum())


def _is_mostly_true(flags: pl.Series) -> bool:
    return int(flags.sum()) >= _MIN_FRACTION * len(flags)
