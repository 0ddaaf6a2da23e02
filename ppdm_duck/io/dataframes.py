"""Conversion of any supported table to a Polars frame, and of results back to the input's type."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from os import PathLike
from typing import Any, Literal, cast
from uuid import UUID

import duckdb
import polars as pl
import pyarrow as pa

from ppdm_duck.engine.steps import quote_identifier
from ppdm_duck.errors import DataError
from ppdm_duck.io.columns import UNKNOWN_COLUMN
from ppdm_duck.io.compaction import compact_frame, has_enum, remove_unused_categories

_TableType = Literal["polars", "polars_lazy", "pandas", "arrow", "duckdb"]

# Python objects that Arrow cannot convert from pandas. mlxtend returns itemsets as frozen sets.
_UNSUPPORTED_OBJECT_TYPES = (UUID, frozenset)


def get_column_names(table: Any) -> list[str]:
    """Return the column names of `table`. Raise `DataError` if it is not a supported table."""
    match _detect_table_type(table):
        case "polars" | "polars_lazy":
            return list(table.collect_schema())
        case "arrow":
            return list(table.column_names)
        case "duckdb" | "pandas":
            return [str(name) for name in table.columns]
    raise DataError(
        f"A {type(table).__name__} is not a table. Pass a Polars, pandas or Arrow table, "
        "a DuckDB relation, or the path of a file."
    )


def convert_to_polars(table: Any, names: Sequence[str]) -> pl.DataFrame:
    """Return the columns `names` of `table` as a Polars frame, without reading the others."""
    match _detect_table_type(table):
        case "polars":
            return cast(pl.DataFrame, table)[list(names)]
        case "polars_lazy":
            return cast(pl.LazyFrame, table).select(pl.selectors.by_name(names)).collect()
        case "duckdb":
            return fetch_relation(table.project(", ".join(map(quote_identifier, names))))
        case "arrow":
            return pl.DataFrame(table.select(list(names)))
    if len(set(get_column_names(table))) < len(table.columns):
        raise DataError("The frame repeats a column name. Make the column names unique.")
    with_string_labels = table.rename(columns=str)
    return pl.DataFrame([_convert_from_pandas(with_string_labels[name]) for name in names])


def fetch_relation(relation: duckdb.DuckDBPyRelation) -> pl.DataFrame:
    """Fetch all rows. Intervals become text and names become unique, as Polars requires."""
    if len(set(relation.columns)) < len(relation.columns) or "INTERVAL" in str(relation.types):
        select_list = "replace_type(columns(*), null::interval, null::varchar) as '\\0'"
        relation = cast(
            duckdb.DuckDBPyRelation,
            relation.query("ppdm_rows", f"select {select_list} from (from ppdm_rows)"),
        )
    return pl.DataFrame(relation.to_arrow_table())


def convert_to_input_type(
    table: Any, result: pl.DataFrame, *, typed_columns: Collection[str] = ()
) -> Any:
    """Return `result` in the library of `table`, with the table's types for `typed_columns`.

    Every result passes through here, and is compacted so that it has no trace of removed values.
    """
    result = compact_frame(remove_unused_categories(result))
    # The table's category types list removed values, as does the Arrow metadata of a nested Enum.
    dtypes = {name: dtype for name, dtype in result.schema.items() if name in typed_columns}
    typed_columns = [
        name for name, dtype in dtypes.items() if not (dtype.is_nested() and has_enum(dtype))
    ]
    restored_columns = [
        name for name in typed_columns if dtypes[name] not in (pl.Enum, pl.Categorical)
    ]
    match _detect_table_type(table):
        case "polars_lazy":
            return result.lazy()
        case "arrow":
            return _convert_to_arrow(
                result, {name: table.schema.field(name).type for name in restored_columns}
            )
        case "duckdb":
            types = dict(zip(table.columns, map(str, table.types), strict=True))
            return _convert_to_relation(
                table, result, {name: types[name] for name in restored_columns}
            )
        case "pandas":
            return _convert_to_pandas(table, result, typed_columns)
    return result


def _detect_table_type(table: object) -> _TableType | None:
    """Return the type of `table`, or None for paths and unsupported objects."""
    # Polars frames and paths are recognized first, so that they start without importing Narwhals.
    if isinstance(table, pl.DataFrame):
        return "polars"
    if isinstance(table, pl.LazyFrame):
        return "polars_lazy"
    if isinstance(table, str | PathLike | list | tuple):
        return None
    from narwhals.dependencies import is_duckdb_relation, is_pandas_dataframe, is_pyarrow_table

    if is_pandas_dataframe(table):
        return "pandas"
    if is_pyarrow_table(table):
        return "arrow"
    return "duckdb" if is_duckdb_relation(table) else None


def _convert_from_pandas(column: Any) -> pl.Series:
    with suppress(AttributeError):
        column = column.sparse.to_dense()
    try:
        if column.dtype == object and isinstance(
            next(iter(column.dropna()), None), _UNSUPPORTED_OBJECT_TYPES
        ):
            column = column.map(_convert_object, na_action="ignore")
        return pl.Series(column.name, pa.array(column, from_pandas=True))
    except pa.ArrowException:
        raise DataError(
            f'The column "{column.name}" mixes types. Convert it to one, as with .astype(str).'
        ) from None


def _convert_object(value: Any) -> Any:
    return str(value) if isinstance(value, UUID) else list(value)


def _convert_to_pandas(table: Any, result: pl.DataFrame, typed_columns: Collection[str]) -> Any:
    frame = result.to_pandas()
    labels = dict(zip(get_column_names(table), table.columns, strict=True))
    for name in typed_columns:
        dtype = table.dtypes[labels[name]]
        if dtype == "category":
            frame[name] = _convert_to_category(frame[name], dtype)
        elif hasattr(dtype, "__from_arrow__"):  # avoids floats, which round large integers
            frame[name] = dtype.__from_arrow__(result[name].to_arrow())
        elif not result[name].has_nulls() or dtype.kind not in "iub":
            frame[name] = frame[name].astype(dtype)
        else:  # Blocking leaves nulls, which this NumPy dtype cannot represent.
            frame[name] = result[name].to_pandas(use_pyarrow_extension_array=True)
    if UNKNOWN_COLUMN in result.columns and result[UNKNOWN_COLUMN].dtype.is_integer():
        frame[UNKNOWN_COLUMN] = result[UNKNOWN_COLUMN].to_pandas(use_pyarrow_extension_array=True)
    return frame.rename(columns={name: labels[name] for name in typed_columns})


def _convert_to_category(column: Any, dtype: Any) -> Any:
    """Return `column` with only the categories of `dtype` that it uses, sorted unless ordered.

    The source's categories may be in order of first occurrence, which would show a deleted row.
    """
    column = column.astype(object).astype(dtype).cat.remove_unused_categories()
    if dtype.ordered:
        return column
    return column.cat.reorder_categories(column.cat.categories.sort_values())


def _convert_to_arrow(result: pl.DataFrame, types: dict[str, pa.DataType]) -> pa.Table:
    table = result.to_arrow().unify_dictionaries()  # An IPC file allows one for each column.
    for index, name in enumerate(result.columns):
        if "_view" in str(types.get(name)):  # A cast to views would store short strings twice.
            views = result[name].to_frame().to_arrow(compat_level=pl.CompatLevel.newest())
            table = table.set_column(index, name, views[0])
    return table.cast(
        pa.schema({name: types.get(name, table[name].type) for name in result.columns})
    )


def _convert_to_relation(
    relation: duckdb.DuckDBPyRelation, result: pl.DataFrame, types: dict[str, str]
) -> Any:
    """Return a relation on the same connection. DuckDB finds `ppdm_result` as a local variable."""
    ppdm_result = result.to_arrow()  # noqa: F841
    columns = ", ".join(
        f"cast({quote_identifier(name)} as {types[name]}) as {quote_identifier(name)}"
        if name in types and "ENUM(" not in types[name]
        else quote_identifier(name)
        for name in result.columns
    )
    return relation.query("ppdm_source", f"select {columns} from ppdm_result")
