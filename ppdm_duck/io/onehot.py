"""Conversion between one-hot columns and the lists of column names that the package works on."""

from collections.abc import Sequence

import polars as pl

from ppdm_duck.errors import DataError

ITEMS_COLUMN = "ppdm_items"


def convert_to_lists(flags: pl.DataFrame) -> pl.Series:
    """Return, for each row, the names of the columns of `flags` that are true."""
    columns = _get_unnamed_columns(flags)
    for name, column in columns.items():
        is_flag = column.dtype.is_numeric() or column.dtype == pl.Boolean
        if not (is_flag and column.cast(pl.Float64).is_in([0.0, 1.0]).all()):
            raise DataError(
                f'The column "{name}" is not one-hot: it has values other than true and false, or '
                "1 and 0. Name it in basket or keep, or list the one-hot columns in item."
            )
    cells = pl.concat(
        pl.DataFrame({"row": column.cast(pl.Boolean).arg_true()}).with_columns(
            pl.lit(name).alias(ITEMS_COLUMN)
        )
        for name, column in columns.items()
    )
    rows = pl.DataFrame(height=flags.height).with_row_index("row")
    return rows.join(cells.group_by("row").agg(ITEMS_COLUMN), "row", "left", maintain_order="left")[
        ITEMS_COLUMN
    ]


def convert_from_lists(lists: pl.Series, original: pl.DataFrame) -> Sequence[pl.Series]:
    """Rebuild the columns of `original`. Omit any that became all false: its name would leak."""
    columns = []
    for name, original_flags in _get_unnamed_columns(original).items():
        flags = lists.list.contains(name).fill_null(False)
        if flags.any() or not original_flags.cast(pl.Boolean).any():
            columns.append(flags.cast(original_flags.dtype).alias(name))
    return columns


def _get_unnamed_columns(rows: pl.DataFrame) -> dict[str, pl.Series]:
    """Return each column without its name, as Series methods take `^a$` and `*` for patterns."""
    return {column.name: column.rename("") for column in rows}
