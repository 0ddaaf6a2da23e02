"""The reader for mining results: tables of itemsets or rules, with all their columns."""

from pathlib import Path
from typing import Any

import polars as pl

from ppdm_duck.io import dataframes, paths, text
from ppdm_duck.io.columns import match_column_names
from ppdm_duck.io.multifile import concat_files
from ppdm_duck.io.patterns import PATTERN_COLUMNS

# These columns have more decimal places than `text.parse_numbers` accepts.
_RATIO_COLUMNS = ("support", "confidence", "lift")


def read_mined_patterns(table: Any) -> pl.DataFrame:
    """Read every column of a table, or of files, of itemsets or rules."""
    if not paths.is_paths(table):
        return dataframes.convert_to_polars(table, dataframes.get_column_names(table))
    files = paths.expand_paths(table)
    with paths.translate_read_errors(files):
        return concat_files(files, _read_file)


def _read_file(file: Path) -> pl.DataFrame:
    if paths.is_parquet(file):
        return pl.read_parquet(file, glob=False)
    return pl.DataFrame(
        [_parse_column(cells) for cells in text.read_table(file, PATTERN_COLUMNS, include_all=True)]
    )


def _parse_column(cells: pl.Series) -> pl.Series:
    if match_column_names(cells.name, PATTERN_COLUMNS):
        return text.parse_json_lists(cells)
    if match_column_names(cells.name, _RATIO_COLUMNS):
        ratios = cells.cast(pl.Float64, strict=False)
        return ratios if ratios.null_count() == cells.null_count() else cells
    return text.parse_numbers(cells)
