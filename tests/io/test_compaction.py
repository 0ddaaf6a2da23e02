"""A compact frame serializes to bytes that depend only on its values."""

import datetime as dt
import io
import pickle
import random
from decimal import Decimal

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from ppdm_duck.io.compaction import (
    CHUNK_ROWS,
    compact_batches,
    compact_frame,
    remove_unused_categories,
)

WORDS = ["", "tea", "twelve bytes", "thirteen byte", "a much longer item name", "é" * 20, "z" * 99]
LEAF_VALUES = {
    pl.String: WORDS,
    pl.Binary: [word.encode() for word in WORDS],
    pl.Boolean: [True, False],
    pl.Int8: [-1, 0, 7],
    pl.Int64: [-1, 5, 2**60],
    pl.Int128: [-(2**62), 3, 9],
    pl.Float32: [0.5, -2.0, float("inf")],
    pl.Decimal(20, 2): [Decimal("1.25"), Decimal("-7")],
    pl.Date: [dt.date(2020, 1, 2), dt.date(1960, 5, 6)],
    pl.Time: [dt.time(1, 2), dt.time(3, 4, 5, 6)],
    pl.Duration("ms"): [dt.timedelta(days=1), dt.timedelta(seconds=2)],
    pl.Datetime("ns", "UTC"): [dt.datetime(2020, 1, day, tzinfo=dt.UTC) for day in (1, 2)],
    pl.Categorical(): WORDS,
    pl.Categorical(pl.Categories("named")): WORDS,
    pl.Enum(WORDS): WORDS,
    pl.Null: [None],
}
NESTINGS = {
    "plain": lambda leaf: leaf,
    "list": pl.List,
    "array": lambda leaf: pl.Array(leaf, 2),
    "struct": lambda leaf: pl.Struct({"a": leaf, "b": pl.String}),
    "deep": lambda leaf: pl.List(pl.Struct({"a": pl.List(leaf), "b": pl.Array(pl.String, 2)})),
}


def generate_value(dtype, generator):
    if generator.random() < 0.15:
        return None
    if isinstance(dtype, pl.List | pl.Array):
        length = dtype.size if isinstance(dtype, pl.Array) else generator.randrange(4)
        return [generate_value(dtype.inner, generator) for _ in range(length)]
    if isinstance(dtype, pl.Struct):
        return {field.name: generate_value(field.dtype, generator) for field in dtype.fields}
    return generator.choice(next(values for key, values in LEAF_VALUES.items() if key == dtype))


def serialize_frame(rows):
    ipc = io.BytesIO()
    rows.write_ipc(ipc, compression="uncompressed")
    forms = [ipc.getvalue(), pickle.dumps(rows)]
    return forms if "Int128" in str(rows.schema) else [*forms, pickle.dumps(rows.to_arrow())]


def get_buffer_addresses(rows):
    table = rows.to_arrow(compat_level=pl.CompatLevel.newest())
    chunks = [chunk for column in table.columns for chunk in column.chunks]
    return [buffer.address for chunk in chunks for buffer in chunk.buffers() if buffer]


@pytest.mark.parametrize("nesting", NESTINGS)
@pytest.mark.parametrize("leaf", LEAF_VALUES, ids=lambda dtype: str(dtype)[:24])
def test_compact_frame_is_independent_of_removed_values(leaf, nesting):
    dtype, generator = NESTINGS[nesting](leaf), random.Random(0)
    values = [generate_value(dtype, generator) for _ in range(80)]
    is_kept, is_visible = ([generator.random() < 0.7 for _ in values] for _ in range(2))
    source = pl.DataFrame({"value": pl.Series(values, dtype=dtype)})
    masked = source.select(pl.when(pl.Series(is_visible)).then("value"))
    rows = masked.filter(pl.Series(is_kept))
    cells = zip(values, is_kept, is_visible, strict=True)
    expected_values = [value if visible else None for value, kept, visible in cells if kept]

    for edited, expected in [
        (rows, expected_values),
        (rows[3:-5], expected_values[3:-5]),
        (
            pl.concat([rows[:9], rows[20:]], rechunk=False),
            expected_values[:9] + expected_values[20:],
        ),
        (source[11:30], values[11:30]),
        (rows[:0], []),
    ]:
        from_scratch = pl.DataFrame({"value": pl.Series(expected, dtype=dtype)})
        compacted = compact_frame(edited)
        assert_frame_equal(compacted, from_scratch, check_exact=True)
        assert serialize_frame(compacted) == serialize_frame(compact_frame(from_scratch))


def test_compact_frame_supports_maps_extensions_objects_and_pattern_like_names():
    maps = [{"a deleted long key": 1}, {"a retained long key": 2}, None]
    text = pl.Series(["a deleted long text", "a retained long text", None])
    source = pl.DataFrame(
        {
            "^a$": pl.Series(maps, dtype=pl.Map(pl.String, pl.Int128)),
            "": text.ext.to(pl.Extension("example.text", pl.String)),
            "*": text,
            "wide": pl.Series([1, -(2**127), 2**127 - 1], dtype=pl.Int128),
        }
    )
    compacted = compact_frame(source[1:])
    assert compacted.schema == source.schema
    assert compacted.rows() == source.rows()[1:]
    assert b"deleted" not in pickle.dumps(compacted)
    objects = pl.DataFrame({"value": pl.Series([random, io], dtype=pl.Object)})
    assert compact_frame(objects).rows() == [(random,), (io,)]


def test_chunk_lengths_are_fixed_and_compact_buffers_are_reused():
    numbers = pl.Series(np.arange(2 * CHUNK_ROWS + 5))
    rows = pl.DataFrame({"id": numbers, "item": "a long item name " + (numbers % 999).cast(str)})
    compacted = compact_batches(rows.iter_slices(49_999), rows.schema)
    assert_frame_equal(compacted, rows)
    assert compacted["item"].chunk_lengths() == [CHUNK_ROWS, CHUNK_ROWS, 5]
    assert get_buffer_addresses(compact_frame(compacted)) == get_buffer_addresses(compacted)


def test_remove_unused_categories_reaches_nested_enums():
    enum = pl.Enum(["c", "b", "a"])
    values = [[{"x": ["a", "c"]}], [{"x": ["b", "b"]}]]
    rows = pl.DataFrame({"v": values}, {"v": pl.List(pl.Struct({"x": pl.Array(enum, 2)}))})
    pruned = remove_unused_categories(rows.select(pl.when(pl.Series([True, False])).then("v")))
    assert pruned["v"].dtype == pl.List(pl.Struct({"x": pl.Array(pl.Enum(["c", "a"]), 2)}))
    assert pruned["v"].to_list() == [values[0], None]
