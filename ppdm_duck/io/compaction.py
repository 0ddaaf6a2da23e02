"""Compaction of frames, so that buffers, chunks and Enum types retain no deleted data."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import polars as pl
import pyarrow as pa

from ppdm_duck.kernels.buffers import compact_array

# The length of every chunk but the last, and of Parquet row groups. A source's own chunk lengths
# would show how many rows each chunk lost.
CHUNK_ROWS = 122_880


def compact_frame(rows: pl.DataFrame) -> pl.DataFrame:
    """Return `rows` with compact buffers, and either one chunk or chunks of `CHUNK_ROWS` rows."""
    if rows.is_empty() or all(count == 1 for count in rows.n_chunks("all")):
        return _compact_chunk(rows)
    return compact_batches([rows], rows.schema)


def compact_batches(batches: Iterable[pl.DataFrame], schema: pl.Schema) -> pl.DataFrame:
    """Concatenate `batches` into a compact frame, without holding all of them at once."""
    chunks = [_compact_chunk(chunk) for chunk in _split_into_chunks(batches, schema)]
    return pl.concat(chunks or [pl.DataFrame(schema=schema)], rechunk=False)


def compact_column(column: pl.Series) -> pl.Series:
    """Return `column` as one chunk with compact buffers."""
    if column.dtype == pl.Object:  # has no buffers, and cannot be serialized
        return column.rechunk()
    exportable_type = _replace_with_text(column.dtype, (pl.Int128, pl.UInt128))  # not in Arrow
    if exportable_type != column.dtype:
        return compact_column(column.cast(exportable_type)).cast(column.dtype)
    # A table's schema has the metadata of Enum, Categorical and extension types; an array has none.
    table = column.rechunk().to_frame("values").to_arrow(compat_level=pl.CompatLevel.newest())
    arrays = [compact_array(chunk) for chunk in table.column(0).chunks]
    compacted = pa.Table.from_arrays([pa.chunked_array(arrays, table[0].type)], schema=table.schema)
    return pl.DataFrame(compacted).to_series().alias(column.name)


def remove_unused_categories(rows: pl.DataFrame) -> pl.DataFrame:
    """Return `rows` with each Enum type reduced to the values that occur in its column."""
    if not any(map(has_enum, rows.dtypes)):
        return rows
    return pl.DataFrame({column.name: _cast_to_narrowed_dtype(column) for column in rows})


def has_enum(dtype: pl.DataType) -> bool:
    """Return whether `dtype` is an Enum or contains one."""
    return bool(_replace_with_text(dtype, (pl.Enum,)) != dtype)


def _compact_chunk(rows: pl.DataFrame) -> pl.DataFrame:
    if not rows.width:
        return rows
    return pl.DataFrame({column.name: compact_column(column) for column in rows})


def _split_into_chunks(
    batches: Iterable[pl.DataFrame], schema: pl.Schema
) -> Iterator[pl.DataFrame]:
    pending = pl.DataFrame(schema=schema)
    for batch in batches:
        pending = pending.vstack(batch) if pending.height else batch
        while pending.height >= CHUNK_ROWS:
            yield pending.head(CHUNK_ROWS)
            pending = pending.slice(CHUNK_ROWS)
    if pending.height:
        yield pending


def _replace_with_text(dtype: Any, leaf_types: tuple[type[pl.DataType], ...]) -> Any:
    """Return `dtype` with String in place of each of `leaf_types`, at any depth."""
    replace = partial(_replace_with_text, leaf_types=leaf_types)
    match dtype:
        case pl.List(inner=inner):
            return pl.List(replace(inner))
        case pl.Array(inner=inner, size=size):
            return pl.Array(replace(inner), size)
        case pl.Struct(fields=fields):
            return pl.Struct({field.name: replace(field.dtype) for field in fields})
        case pl.Map(key=key, value=value):
            return pl.Map(key, replace(value))
    return pl.String if isinstance(dtype, leaf_types) else dtype


def _cast_to_narrowed_dtype(column: pl.Series) -> pl.Series:
    if (narrowed_dtype := _narrow_enum_dtype(column)) == column.dtype:
        return column
    if column.dtype.is_nested():  # Polars cannot cast between Enum types inside an Array.
        column = column.cast(_replace_with_text(column.dtype, (pl.Enum,)))
    return column.cast(narrowed_dtype, strict=False)  # A null parent may mask a removed value.


def _narrow_enum_dtype(column: pl.Series) -> Any:
    if not has_enum(column.dtype):
        return column.dtype
    column = column.rename("").drop_nulls()
    match column.dtype:
        case pl.Enum(categories=categories):
            used = column.unique().cast(pl.String).implode()
            return pl.Enum(categories.filter(categories.is_in(used)))
        case pl.List():
            return pl.List(_narrow_enum_dtype(column.explode()))
        case pl.Array(size=size):
            return pl.Array(_narrow_enum_dtype(column.explode()), size)
        case pl.Struct():
            return pl.Struct(
                {field.name: _narrow_enum_dtype(field) for field in column.struct.unnest()}
            )
    return column.dtype
