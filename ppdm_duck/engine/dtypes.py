"""Conversion of the types that only one of Polars and DuckDB has."""

from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from ppdm_duck.errors import DataError

_SQL_DTYPES: dict[Any, Any] = {
    pl.Int128: pl.Decimal(38, 0),
    pl.UInt128: pl.Decimal(38, 0),
    pl.Float16: pl.Float32,
}
_NANOSECOND_DURATION = pl.Duration("ns")
_INTERVAL_LAYOUT = np.dtype([("months", "<i4"), ("days", "<i4"), ("nanoseconds", "<i8")])
_MICROSECONDS_PER_DAY = 86_400_000_000


def cast_to_sql_dtype(column: pl.Series) -> pl.Series:
    """Return `column` with the same values, in types that Arrow and DuckDB have."""
    dtype = _replace_dtypes(column.dtype, lambda leaf: _SQL_DTYPES.get(leaf.base_type(), leaf))
    try:
        return column if dtype == column.dtype else column.cast(dtype)
    except pl.exceptions.PolarsError:
        raise DataError(
            f'The column "{column.name}" has integers of over 38 digits. Cast it to text.'
        ) from None


def cast_nanosecond_durations(column: pl.Series, replacement: Any) -> pl.Series:
    """Return `column` with its nanosecond Durations, at any depth, cast to `replacement`."""
    dtype = _replace_dtypes(
        column.dtype, lambda leaf: replacement if leaf == _NANOSECOND_DURATION else leaf
    )
    return column if dtype == column.dtype else column.cast(dtype)


def is_changed_by_parquet_scan(dtype: Any) -> bool:
    """Return whether `dtype` holds Durations, which DuckDB reads from Parquet as integers."""
    replaced = _replace_dtypes(dtype, lambda leaf: pl.Int64 if leaf == pl.Duration else leaf)
    return bool(replaced != dtype)


def convert_to_arrow(rows: pl.DataFrame) -> pa.Table:
    """Convert `rows` for DuckDB. Raise `DataError` if that would merge distinct values."""
    for column in rows:
        truncated = cast_nanosecond_durations(column, pl.Duration("us"))
        if truncated is not column and not truncated.cast(column.dtype).equals(column):
            raise DataError(
                f'The column "{column.name}" has Durations with a fraction of a microsecond, '
                "which DuckDB would truncate. Cast it to Int64."
            )
    converted = pl.DataFrame({column.name: cast_to_sql_dtype(column) for column in rows})
    return converted.to_arrow(compat_level=pl.CompatLevel.newest())


def convert_to_polars(rows: pa.Table | pa.RecordBatch) -> pl.DataFrame:
    """Convert a DuckDB result, and restore the Durations that DuckDB turned into intervals."""
    table = pa.table(rows)
    if not any(_has_intervals(field.type) for field in table.schema):
        return pl.DataFrame(table)
    columns = [_convert_intervals(column.combine_chunks()) for column in table.columns]
    return pl.DataFrame(pa.table(columns, names=table.column_names))


def _replace_dtypes(dtype: Any, replace_leaf: Callable[[Any], Any]) -> Any:
    match dtype:
        case pl.List(inner=inner):
            return pl.List(_replace_dtypes(inner, replace_leaf))
        case pl.Array(inner=inner, size=size):
            return pl.Array(_replace_dtypes(inner, replace_leaf), size)
        case pl.Struct(fields=fields):
            return pl.Struct(
                {field.name: _replace_dtypes(field.dtype, replace_leaf) for field in fields}
            )
    return replace_leaf(dtype)


def _has_intervals(dtype: Any) -> bool:
    children = (dtype.field(index).type for index in range(dtype.num_fields))
    return pa.types.is_interval(dtype) or any(map(_has_intervals, children))


def _convert_intervals(array: Any) -> Any:
    if not _has_intervals(array.type):
        return array
    nulls = array.is_null()
    if pa.types.is_struct(array.type):
        fields = [_convert_intervals(field) for field in array.flatten()]
        return pa.StructArray.from_arrays(fields, array.type.names, mask=nulls)
    if not pa.types.is_interval(array.type):
        lists = array.cast(pa.large_list(array.type.value_type))
        values = _convert_intervals(lists.values)
        return pa.LargeListArray.from_arrays(lists.offsets, values, mask=nulls)
    parts = np.frombuffer(
        array.buffers()[1] or b"", _INTERVAL_LAYOUT, len(array), 16 * array.offset
    )
    days = parts["days"].astype(np.int64)
    microseconds = days * _MICROSECONDS_PER_DAY + parts["nanoseconds"] // 1000
    return pa.array(microseconds, pa.duration("us"), mask=nulls.to_numpy(zero_copy_only=False))
