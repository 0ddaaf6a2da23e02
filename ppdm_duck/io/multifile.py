"""Concatenation of several files, whose columns must match."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow as pa

from ppdm_duck.errors import DataError
from ppdm_duck.io.columns import UNKNOWN_COLUMN, match_column_names


def concat_files(files: Sequence[Path], read_file: Callable[[Path], pl.DataFrame]) -> pl.DataFrame:
    """Return the rows that `read_file` returns for all `files`, with columns matched by name."""
    first, *others = map(read_file, files)
    parts = [first]
    for file, rows in zip(files[1:], others, strict=True):
        check_has_columns(file, rows.columns, files[0], first.columns)
        check_has_columns(files[0], first.columns, file, rows.columns)
        columns = {name: rows[match_column_names(name, rows.columns)[0]] for name in first.columns}
        parts.append(pl.DataFrame(columns))
    return pl.concat(parts, how="vertical_relaxed")


def check_has_columns(
    file: Path, names: Sequence[str], other_file: Path, required: Iterable[str]
) -> None:
    """Raise `DataError` if `names`, the columns of `file`, lack one that `other_file` has."""
    for name in required:
        if not match_column_names(name, names):
            raise DataError(
                f'{file} has no column "{name}", which {other_file} has. Give every file the '
                "same columns."
            )


def check_parquet_schemas(files: Sequence[Path], names: Sequence[str] | None) -> None:
    """Raise `DataError` if the columns in `names`, or else any, differ between Parquet files.

    DuckDB would ignore a column that the first file lacks, and cast to that file's types.
    """

    def read_types(file: Path) -> dict[str, Any]:
        return {
            field.name: _get_type_family(field.type)
            for field in read_parquet_schema(file)
            if names is None or match_column_names(field.name, [*names, UNKNOWN_COLUMN])
        }

    expected = read_types(files[0])
    for file in files[1:]:
        actual = read_types(file)
        check_has_columns(file, list(actual), files[0], expected)
        check_has_columns(files[0], list(expected), file, actual)
        for name, family in expected.items():
            if (other := actual[match_column_names(name, actual)[0]]) not in (family, "null"):
                raise DataError(
                    f'The column "{name}" has the type {family} in {files[0]}, but {other} in '
                    f"{file}. Cast it to one type in every file."
                )


def read_parquet_schema(file: Path) -> pa.Schema:
    """Return the Arrow schema of a Parquet file."""
    from pyarrow.parquet import read_schema

    try:
        return read_schema(file)
    except pa.ArrowNotImplementedError as error:
        raise DataError(
            f"{file} has a column of an unsupported type: {error}. Cast that column, or pass the "
            "table as a Polars frame."
        ) from None


def _get_type_family(dtype: Any) -> str:
    """Return a name shared by the types between which a cast is exact or fails."""
    if pa.types.is_dictionary(dtype):
        return _get_type_family(dtype.value_type)
    if hasattr(dtype, "value_type"):
        return f"list of {_get_type_family(dtype.value_type)}"
    if pa.types.is_integer(dtype):
        return "integer"
    return str(dtype).removeprefix("large_").removesuffix("_view")
