"""`open_source`, which reads any table or file as a `Source` and validates the column options."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from ppdm_duck.engine.connection import open_private_connection
from ppdm_duck.engine.dtypes import is_changed_by_parquet_scan
from ppdm_duck.engine.steps import compile_query
from ppdm_duck.errors import DataError, LayoutError, OptionError
from ppdm_duck.io import dataframes, paths, text
from ppdm_duck.io.columns import (
    BASKET,
    BLOCKED_RELEASE_MESSAGE,
    ITEM,
    UNKNOWN_COLUMN,
    ColumnOptions,
    check_column_names,
    match_column_names,
    resolve_column_name,
)
from ppdm_duck.io.multifile import check_parquet_schemas, concat_files, read_parquet_schema
from ppdm_duck.io.numbers import check_dots_are_decimal
from ppdm_duck.io.parquet import ParquetFiles
from ppdm_duck.io.source import Source
from ppdm_duck.io.taxonomy import read_taxonomy


def open_source(data: Any, columns: ColumnOptions, *, may_be_blocked: bool = False) -> Source:
    """Open the columns of `data` that `columns` names, and resolve their names and the layout."""
    if columns.taxonomy is not None:
        columns = replace(columns, taxonomy=read_taxonomy(columns.taxonomy))
    source = _open_table_or_files(data, columns)
    if source.is_blocked and not may_be_blocked:
        raise DataError(BLOCKED_RELEASE_MESSAGE)
    return source


def _open_table_or_files(data: Any, columns: ColumnOptions) -> Source:
    if not paths.is_paths(data):
        if columns.layout_type.is_text_file:
            raise OptionError(
                f"layout='lines' is for files; got a {type(data).__name__}. For a column of lists, "
                "use layout='lists'."
            )
        return _open_table(data, columns)
    files = paths.expand_paths(data)
    with paths.translate_read_errors(files):
        if all(map(paths.is_parquet, files)):
            check_parquet_schemas(files, columns.all_columns if columns.item_columns else None)
            return _open_parquet(ParquetFiles.from_paths(files), columns)
        if columns.layout_type.is_text_file or (
            columns.layout is None and text.is_dat_file(files[0])
        ):
            baskets = concat_files(files, text.read_baskets)
            name = columns.item_columns[0]
            return _open_table(baskets.rename({ITEM: name}), replace(columns, layout="lines"))
        return _open_table(_read_text_files(files, columns), columns)


def open_release(
    data: Any, columns: ColumnOptions, group_columns: list[str], *, may_be_blocked: bool = False
) -> Source:
    """Open a release with all its columns, as a recipient can group by any of them."""
    if not columns.item_columns:
        return open_source(
            data, replace(columns, keep=group_columns), may_be_blocked=may_be_blocked
        )
    names = _read_column_names(data, columns)
    for name in group_columns:
        if not match_column_names(name, names):
            raise DataError(
                f'The release has no column "{name}" to group by. Leave it out of by and period, '
                "or join it to the release."
            )
    return open_source(data, replace(columns, keep=names), may_be_blocked=may_be_blocked)


def _read_column_names(data: Any, columns: ColumnOptions) -> list[str]:
    if not paths.is_paths(data):
        return dataframes.get_column_names(data)
    file = paths.expand_paths(data)[0]
    if columns.layout_type.is_text_file or text.is_dat_file(file):
        return []
    with paths.translate_read_errors([file]):
        if paths.is_parquet(file):
            return read_parquet_schema(file).names
        return _read_delimited_file(file, columns.all_columns, include_all=True).columns


def _open_table(table: Any, columns: ColumnOptions) -> Source:
    names = dataframes.get_column_names(table)
    columns = _resolve_column_options(names, columns)
    rows = dataframes.convert_to_polars(
        table, [name for name in names if name in columns.all_columns]
    )
    return Source(rows, rows.schema, _resolve_layout(rows.schema, names, columns))


def _open_parquet(files: ParquetFiles, columns: ColumnOptions) -> Source:
    if columns.layout_type.has_flag_columns:
        return _open_table(files.scan(), columns)
    if files.has_duckdb_only_types():
        with open_private_connection("Reading") as connection:
            return _open_table(connection.sql(compile_query(files.build_step())), columns)
    schema = files.scan().collect_schema()
    columns = _resolve_layout(
        schema, schema.names(), _resolve_column_options(schema.names(), columns)
    )
    if any(is_changed_by_parquet_scan(schema[name]) for name in columns.all_columns):
        return _open_table(files.scan(), columns)
    return Source(
        files,
        pl.Schema({name: dtype for name, dtype in schema.items() if name in columns.all_columns}),
        columns,
    )


def _read_text_files(files: list[Path], columns: ColumnOptions) -> pl.DataFrame:
    """Read baskets and items as text, and other columns as numbers where that is lossless."""
    names = columns.all_columns
    if columns.layout_type.derives_items:
        # Otherwise any row with the value "basket" could be taken for the header.
        names = [*(name for name in names if name != BASKET), *(columns.bins or ())]

    def read_file(file: Path) -> pl.DataFrame:
        rows = _read_delimited_file(file, names, include_all=columns.is_wide)
        requested = [*columns.all_columns, UNKNOWN_COLUMN]
        if file == files[0]:
            requested = _resolve_column_options(rows.columns, columns).all_columns
        elif not columns.item_columns:
            return rows
        return rows[[name for name in rows.columns if match_column_names(name, requested)]]

    rows = concat_files(files, read_file)
    columns = _resolve_column_options(rows.columns, columns)
    for name in rows.columns:
        if match_column_names(name, columns.bins or ()):
            check_dots_are_decimal(name, rows[name])
    unknown_columns = match_column_names(UNKNOWN_COLUMN, rows.columns)
    other_columns = [
        name
        for name in [*columns.kept_columns, *columns.withheld_columns]
        if name not in unknown_columns
    ]
    parsed_columns = [
        text.parse_numbers(rows[name])
        for name in other_columns
        if name not in columns.basket_columns
    ]
    if columns.layout_type.has_flag_columns:
        parsed_columns += [text.parse_flags(rows[name]) for name in columns.item_columns]
    elif columns.layout == "lists":
        parsed_columns += [
            text.parse_json_lists(rows[name]) for name in [*columns.item_columns, *unknown_columns]
        ]
    return rows.with_columns(parsed_columns)


def _read_delimited_file(file: Path, names: list[str], *, include_all: bool) -> pl.DataFrame:
    try:
        return text.read_table(file, names, include_all=include_all, optional=[UNKNOWN_COLUMN])
    except DataError as error:
        raise LayoutError(str(error), 'If each line is a basket, set layout to "lines".') from None


def _resolve_column_options(names: list[str], columns: ColumnOptions) -> ColumnOptions:
    """Return `columns` with each name replaced by its match in `names`, the table's columns."""
    items = [resolve_column_name(name, names) for name in columns.item_columns]
    uses_row_ids = columns.basket_columns == [BASKET] and not match_column_names(BASKET, names)
    baskets = (
        []
        if uses_row_ids
        else [resolve_column_name(name, names) for name in columns.basket_columns]
    )
    kept = list(dict.fromkeys(resolve_column_name(name, names) for name in columns.kept_columns))
    unknown_columns = match_column_names(UNKNOWN_COLUMN, names)
    kept = [name for name in kept if name not in baskets + items + unknown_columns]
    private = [
        *(resolve_column_name(name, names) for name in columns.withheld_columns),
        *unknown_columns,
    ]
    items = items or [name for name in names if name not in baskets + kept + private]
    if not items:
        raise DataError("The data has no item columns. Check the layout, basket and keep.")
    check_column_names([*baskets, *items, *kept, *private])
    for name in [*baskets, *items, *kept, *private]:
        if name.startswith("^") and name.endswith("$"):
            raise DataError(f'Polars takes the column name "{name}" for a regex. Rename it.')
    return replace(columns, basket=baskets, item=items, keep=kept, private=private)


def _resolve_layout(schema: pl.Schema, names: list[str], columns: ColumnOptions) -> ColumnOptions:
    """Validate the column types, and return `columns` with the layout inferred if it is None."""
    for name in columns.all_columns:
        if "Object" in str(schema[name]):  # SQL would compare objects by address.
            raise DataError(f'The column "{name}" holds Python objects. Convert them to text.')
    for name in columns.item_columns if columns.layout_type.derives_items else ():
        if schema[name].is_nested():
            raise DataError(
                f'The column "{name}" has the nested type {schema[name]}. '
                "List the other columns in item."
            )
    if columns.is_wide:
        return columns
    dtype = schema[columns.item_columns[0]]
    has_lists = isinstance(dtype, pl.List | pl.Array)
    layout = columns.layout or ("lists" if has_lists else "rows")
    element_type = dtype.inner if isinstance(dtype, pl.List | pl.Array) else dtype
    if has_lists == (layout == "rows") or element_type.is_nested():
        raise LayoutError(
            f'The item column "{columns.item_columns[0]}" has the type {dtype}.',
            f'The layout "{layout}" needs {"" if layout == "rows" else "lists of "}plain values. '
            "Cast it, or change the layout.",
        )
    if layout == "rows" and not columns.basket_columns:
        resolve_column_name(BASKET, names)  # raises a more specific error if the column is missing
        raise OptionError("layout='rows' needs a basket column; got none. Set basket to its name.")
    return replace(columns, layout=layout)
