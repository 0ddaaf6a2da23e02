"""Reads ordinary tables, with one column per attribute, from dataframes and files."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from ppdm_duck.engine.connection import open_private_connection
from ppdm_duck.engine.steps import compile_query
from ppdm_duck.errors import DataError, OptionError
from ppdm_duck.io import dataframes, paths, text
from ppdm_duck.io.columns import Names, ensure_list, match_column_names
from ppdm_duck.io.multifile import check_parquet_schemas, concat_files
from ppdm_duck.io.numbers import normalize_numbers
from ppdm_duck.io.parquet import ParquetFiles

_MISSING_MARKERS = ["", "?"]
_MISSING_NUMBER_PATTERN = r"(?i)^(#?n/?a|nan|null|none|-|#.+[!?])$"
# Codes and long ids, which would change if they were read as numbers.
_IDENTIFIER_PATTERN = r"^0[0-9]|^[0-9]{16,}$"
# With this many distinct values per non-numeric one, the latter are typos, not categories.
_NUMBERS_PER_TYPO = 10


def read_rows(
    data: Any,
    required_columns: Sequence[str],
    *,
    names: Sequence[str] | None = None,
    ignore: Collection[str] = (),
    text_columns: Collection[str] = (),
    preserve_text: bool = False,
) -> pl.DataFrame:
    """Read all columns of `data` except those in `ignore`.

    Args:
        data: A dataframe, DuckDB relation or file path.
        required_columns: Columns that must exist. A text file's header is the row that names one.
        names: The column names of a text file that has no header.
        ignore: Columns to leave out.
        text_columns: Columns of a text file that are never parsed as numbers.
        preserve_text: Whether to parse a column that is not required as numbers only if they
            format back to the same text.
    """

    def convert_column(name: str, column: pl.Series) -> pl.Series:
        if match_column_names(name, text_columns):
            return column
        if preserve_text and not match_column_names(name, required_columns):
            numbers = text.parse_numbers(column)
            return numbers if numbers.cast(pl.String).equals(column) else column
        return _infer_column_type(name, column)

    files = paths.expand_paths(data) if paths.is_paths(data) else []
    if files and not all(map(paths.is_parquet, files)):
        with paths.translate_read_errors(files):
            rows = concat_files(files, lambda file: _read_text_file(file, required_columns, names))
        rows = rows[_select_columns(rows.columns, required_columns, ignore)]
        return pl.DataFrame(
            {name: convert_column(name, rows[name].rename("")) for name in rows.columns}
        )
    if names is not None:
        raise OptionError(f"names applies only to text files without a header; got {names!r}.")
    if not files:
        return dataframes.convert_to_polars(
            data, _select_columns(dataframes.get_column_names(data), required_columns, ignore)
        )
    with paths.translate_read_errors(files), open_private_connection("Reading") as connection:
        check_parquet_schemas(files, required_columns)
        parquet = ParquetFiles.from_paths(files)
        needs_duckdb = parquet.has_duckdb_only_types()
        table = (
            connection.sql(compile_query(parquet.build_step())) if needs_duckdb else parquet.scan()
        )
        return read_rows(table, required_columns, ignore=ignore)


def read_labeled_rows(
    data: Any,
    target: str,
    *,
    names: Sequence[str] | None = None,
    ignore: Names = (),
    text_columns: Collection[str] = (),
) -> tuple[pl.DataFrame, str]:
    """Return the rows that have a class, and the exact name of the target column."""
    rows = read_rows(
        data, [str(target)], names=names, ignore=ensure_list(ignore), text_columns=text_columns
    )
    target = resolve_column(str(target), rows.columns)
    rows = rows.filter(~is_missing(rows[target]))
    if rows.is_empty() or rows.width == 1:
        raise DataError(
            f"A tree requires a row with a class in target={target!r}, and another column; got "
            f"{rows.height:,} such rows and {rows.width - 1:,} other columns."
        )
    return rows, target


def is_missing(column: pl.Series) -> pl.Series:
    """Return a mask of the cells that are null or NaN."""
    cells = column.rename("")  # Polars interprets some column names as patterns.
    return (cells.fill_nan(None) if cells.dtype.is_float() else cells).is_null()


def resolve_column(name: str, columns: Sequence[str]) -> str:
    """Return the exact name of the column that `name` matches, or raise `DataError`."""
    if len(matches := match_column_names(str(name), columns)) != 1:
        column_list = ", ".join(f'"{column}"' for column in columns[:40]) or "none"
        raise DataError(
            f'The data has no column "{name}". Its columns are: {column_list}. For a file '
            "without a header, give names, or call its columns column1, column2 and so on."
        )
    return matches[0]


def restore_input_type(
    data: Any, rows: pl.DataFrame, *, added_columns: Collection[str] = ()
) -> Any:
    """Convert `rows` to the dataframe library and column types of `data`."""
    # The original pandas dtype may not be nullable.
    typed_columns = [
        column.name
        for column in rows
        if column.name not in added_columns and not column.has_nulls()
    ]
    return dataframes.convert_to_input_type(data, rows, typed_columns=typed_columns)


def _select_columns(
    columns: list[str], required_columns: Sequence[str], ignore: Collection[str]
) -> list[str]:
    ignored = {resolve_column(name, columns) for name in ignore}
    if conflicts := ignored & {resolve_column(name, columns) for name in required_columns}:
        raise OptionError(
            f"ignore lists {min(conflicts)!r}, which is required and cannot be ignored."
        )
    return [name for name in columns if name not in ignored]


def _read_text_file(
    file: Path, required_columns: Sequence[str], names: Sequence[str] | None
) -> pl.DataFrame:
    uses_default_names = bool(required_columns) and all(
        re.fullmatch(r"column[0-9]+", name) for name in required_columns
    )
    if names is None and not uses_default_names:
        try:
            rows = text.read_table(file, required_columns, include_all=True)
        except DataError as error:
            if "repeats a name" not in str(error):
                raise
            raise DataError(f"{error} If the file has no header, give names.") from None
    else:
        rows = _read_headerless_file(file, names)
    return rows.select(pl.all().str.strip_chars().replace(_MISSING_MARKERS, None))


def _read_headerless_file(file: Path, names: Sequence[str] | None) -> pl.DataFrame:
    rows = text.read_without_header(file)
    column_names = (
        [f"column{index + 1}" for index in range(rows.width)]
        if names is None
        else ensure_list(names)
    )
    if not len(set(column_names)) == len(column_names) == rows.width:
        raise OptionError(
            f"{file} has {rows.width} columns, so names must list as many distinct names; "
            f"got {column_names!r}."
        )
    header_match_count = sum(
        bool(match_column_names(cell or "", column_names))
        for row in rows.head(1).rows()
        for cell in row
    )
    if 2 * header_match_count > len(column_names):
        return text.read_table(file, column_names, include_all=True)  # The file does have a header.
    return rows.rename(dict(zip(rows.columns, column_names, strict=True)))


def _infer_column_type(name: str, column: pl.Series) -> pl.Series:
    """Parse a text column as numbers if all its non-missing cells are numeric."""
    distinct = column.unique().drop_nulls()
    present_values = distinct.filter(~distinct.str.contains(_MISSING_NUMBER_PATTERN))
    if present_values.is_empty() or present_values.str.contains(_IDENTIFIER_PATTERN).any():
        return column
    try:
        numbers = normalize_numbers(name, present_values)
    except DataError as error:
        raise DataError(f"{error} If it holds categories, list it in categorical.") from None
    if not numbers.equals(present_values):
        return _infer_column_type(name, column.replace(present_values, numbers))
    for dtype in (pl.Int64, pl.Float64):
        if not present_values.cast(dtype, strict=False).has_nulls():
            return column.cast(dtype, strict=False)
    non_numeric = present_values.filter(present_values.cast(pl.Float64, strict=False).is_null())
    if len(non_numeric) * _NUMBERS_PER_TYPO < len(present_values):
        raise DataError(
            f'The column "{name}" has numbers, but also {non_numeric.min()!r}. Correct or '
            "empty such cells, or list the column in categorical."
        )
    return column
