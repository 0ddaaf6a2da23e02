"""The reader for taxonomies."""

from pathlib import Path
from typing import Any

import polars as pl

from ppdm_duck.errors import DataError
from ppdm_duck.io import dataframes, paths, text
from ppdm_duck.io.columns import ITEM, match_column_names, resolve_column_name
from ppdm_duck.io.multifile import concat_files

_TAXONOMY_COLUMNS = (ITEM, "parent")
MISSING_COLUMNS_MESSAGE = 'A taxonomy needs the columns "item" and "parent". Rename its columns.'


def read_taxonomy(table: Any) -> pl.DataFrame:
    """Read the `item` and `parent` columns of a table or of files."""
    if not paths.is_paths(table):
        return _read_table(table)
    files = paths.expand_paths(table)
    with paths.translate_read_errors(files):
        return concat_files(files, _read_file)


def _read_file(file: Path) -> pl.DataFrame:
    if paths.is_parquet(file):
        return _read_table(pl.scan_parquet(file, glob=False))
    return _read_table(text.read_table(file, _TAXONOMY_COLUMNS))


def _read_table(table: Any) -> pl.DataFrame:
    names = dataframes.get_column_names(table)
    if not all(match_column_names(name, names) for name in _TAXONOMY_COLUMNS):
        raise DataError(MISSING_COLUMNS_MESSAGE)
    rows = dataframes.convert_to_polars(
        table, [resolve_column_name(name, names) for name in _TAXONOMY_COLUMNS]
    )
    if any(dtype.is_nested() or dtype == pl.Object for dtype in rows.dtypes):
        raise DataError(
            f"taxonomy must hold plain values; got the types {rows.dtypes}. Give each pair of "
            "item and parent its own row."
        )
    return pl.DataFrame(dict(zip(_TAXONOMY_COLUMNS, rows, strict=True)))
