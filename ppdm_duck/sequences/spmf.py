"""Read and write SPMF's format: a line of integers per sequence, with end markers."""

from pathlib import Path

import polars as pl

from ppdm_duck.errors import DataError
from ppdm_duck.io import paths
from ppdm_duck.io.columns import ITEM
from ppdm_duck.sequences.options import ORDER, SEQUENCE, EventColumns

EXTENSIONS = (".spmf", ".txt")

_ITEMSET_END, _SEQUENCE_END = -1, -2
_COMMENT_OR_BLANK_REGEX = r"^\s*([#%@]|$)"
_SEQUENCE_REGEX = r"^\s*(([0-9]{1,18}|-1)\s+)*-2\s*$"
# A converted file can have a metadata line for each item before its first sequence.
_MAX_SNIFFED_LINES = 100_000


def is_spmf(path: Path) -> bool:
    """Return whether `path` is `.spmf`, or is a `.txt` or `.dat` that starts with a sequence."""
    name = path.name.lower().removesuffix(".gz")
    if not name.endswith((".txt", ".dat")):
        return name.endswith(".spmf")
    with paths.translate_read_errors([path]):
        first_line = _read_data_lines(path, _MAX_SNIFFED_LINES)["line"].head(1)
    return first_line.str.contains(r"(^|\s)-[12](\s|$)").any()


def read_spmf(files: list[Path], columns: EventColumns) -> pl.DataFrame:
    """Read `files` as an event table, with sequences and itemsets numbered from 1."""
    if len(columns.id_names) > 1:
        raise DataError(
            f"sequence must name one column for the SPMF file {files[0]}; got {columns.id_names}."
        )
    sequence_name, order_name, item_name = columns.all_names
    token = pl.col(ITEM)
    is_itemset_end = token == _ITEMSET_END
    # An empty sequence keeps its end marker as a null item, so that it is counted.
    has_no_item = (token < 0).cast(pl.Int8).min().over(SEQUENCE) == 1
    earlier_itemset_count = (pl.col(ORDER) - is_itemset_end).first().over(SEQUENCE)
    return (
        pl.concat(map(_read_token_lists, files))
        .to_frame(ITEM)
        .with_row_index(SEQUENCE, 1)
        .explode(ITEM)
        .with_columns(is_itemset_end.cum_sum().cast(pl.Int64).alias(ORDER))
        .with_columns(pl.col(ORDER) + 1 - earlier_itemset_count)
        .filter((token >= 0) | ((token == _SEQUENCE_END) & has_no_item))
        .select(
            pl.col(SEQUENCE).cast(pl.Int64).alias(sequence_name),
            pl.col(ORDER).alias(order_name),
            pl.when(token >= 0).then(token).alias(item_name),
        )
    )


def write_sequences(sequences: pl.Series, path: Path) -> None:
    """Write lists of itemsets, whose items must be non-negative integers."""
    items = sequences.explode().explode().drop_nulls().cast(pl.String)
    if not items.str.contains(r"^(0|[1-9][0-9]{0,17})$").all():
        raise DataError(
            "SPMF's format requires items that are non-negative integers. Encode the items as "
            "integers, or write a .csv or .parquet file."
        )
    itemset_text = pl.element().list.sort().cast(pl.List(pl.String)).list.join(" ")
    itemsets = sequences.cast(pl.List(pl.List(pl.Int64)))
    lines = (
        itemsets.list.eval(itemset_text + f" {_ITEMSET_END} ").list.join("") + f"{_SEQUENCE_END}"
    )
    with paths.open_atomic_writer(path) as file:
        lines.to_frame().write_csv(file, include_header=False, quote_style="never")


def _read_data_lines(path: Path, max_lines: int | None = None) -> pl.DataFrame:
    """Return each `line` that is neither blank nor a comment, with its `line_number`."""
    lines = pl.read_lines(path, name="line", n_rows=max_lines, glob=False).to_series()
    lines = lines.str.strip_prefix("\ufeff").str.split("\r").explode()
    is_data = ~lines.str.contains(_COMMENT_OR_BLANK_REGEX)
    return lines.to_frame().with_row_index("line_number", 1).filter(is_data)


def _read_token_lists(path: Path) -> pl.Series:
    with paths.translate_read_errors([path]):
        lines = _read_data_lines(path)
    if (invalid_lines := lines.filter(~pl.col("line").str.contains(_SEQUENCE_REGEX))).height:
        raise DataError(
            f"Line {invalid_lines['line_number'][0]:,} of {path} is not in SPMF's format. Expected "
            "space-separated integers, with -1 after each itemset and -2 at the end of the line."
        )
    return lines["line"].str.extract_all(r"\S+").cast(pl.List(pl.Int64))
