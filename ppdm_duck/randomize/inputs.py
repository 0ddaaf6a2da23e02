"""Read the public item list and numeric columns from any supported source."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from ppdm_duck.errors import DataError
from ppdm_duck.io import dataframes, paths, text
from ppdm_duck.io.columns import ITEM, match_column_names
from ppdm_duck.kernels.ragged import Float64Array
from ppdm_duck.trees.tables import resolve_column


def read_public_items(items: Any, column_name: str) -> pl.Series:
    """Return the distinct items of a list, or of the column `column_name` of a table or file."""
    if paths.is_paths(items) and not isinstance(items, list | tuple):
        files = paths.expand_paths(items)
        with paths.translate_read_errors(files):
            tables = (_read_item_file(file, column_name) for file in files)
            column = pl.concat(_select_item_column(table, column_name) for table in tables)
    elif hasattr(items, "columns"):
        column = _select_item_column(items, column_name)
    else:
        try:
            column = pl.Series(items if isinstance(items, pl.Series) else list(items))
        except TypeError, pl.exceptions.PolarsError:
            raise DataError(
                "items must be a list of values of one type, a table or a file."
            ) from None
    if column.dtype in (pl.Categorical, pl.Enum):
        column = column.cast(pl.String)
    if column.dtype.is_nested() or column.null_count() == len(column):
        raise DataError(
            f"items must be a non-empty list of scalars; got {column.count():,} non-null values "
            f"of type {column.dtype}."
        )
    return column.rename(ITEM).drop_nulls().unique()


def get_finite_values(rows: pl.DataFrame, column_name: str) -> Float64Array:
    """Return a column as floats. Raise `DataError` unless every value is a finite number."""
    column = rows[resolve_column(column_name, rows.columns)].rename("")
    if not (
        column.dtype.is_numeric() and column.cast(pl.Float64).is_finite().all(ignore_nulls=False)
    ):
        raise DataError(
            f'The column "{column_name}" must have a finite number in every row, because noise '
            "cannot hide a null. Fill the nulls, and cast text to numbers."
        )
    return column.cast(pl.Float64).to_numpy()


def resolve_column_names(names: Collection[str], table_columns: Sequence[str]) -> list[str]:
    """Return the entry of `table_columns` that matches each of `names`, ignoring case."""
    return [resolve_column(name, table_columns) for name in names]


def _read_item_file(file: Path, column_name: str) -> Any:
    if paths.is_parquet(file):
        return pl.scan_parquet(file, glob=False)
    return text.read_table(file, [column_name])


def _select_item_column(table: Any, column_name: str) -> pl.Series:
    if not (matches := match_column_names(column_name, dataframes.get_column_names(table))):
        raise DataError(f'items has no column "{column_name}". Add a header with that name.')
    return dataframes.convert_to_polars(table, matches[:1]).to_series()
