"""Arrow arrays whose buffers hold the visible values and nothing else.

Filtering, slicing and masking leave the removed values in an array's buffers, and Arrow IPC and
pickle serialize buffers whole. The compact form of an array depends only on its values: nulls are
zeroed, lists are contiguous, and each long string is stored once, in order of first occurrence.
Buffers that are already compact are reused, so compacting twice costs no memory.
"""

from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray

from ppdm_duck.kernels.ragged import compute_offsets

Mask = NDArray[np.bool_]

# A string view is four 32-bit integers. A string of up to 12 bytes is stored in the view itself.
_VIEW_BYTES, MAX_INLINE_BYTES = 16, 12
_LENGTH, _OFFSET = 0, 3
_SCAN_BLOCK_ROWS = 1 << 15


def export_array(column: pl.Series) -> Any:
    """Return `column` as one Arrow array in Polars' own layout, without a copy if possible."""
    return column.to_arrow(compat_level=pl.CompatLevel.newest())


def compact_array(array: Any, selected: Mask | None = None, visible: Mask | None = None) -> Any:
    """Return the compact form of an array that Polars exported.

    Args:
        array: The array, of any type.
        selected: The rows to keep, or None for all.
        visible: The rows whose parent is not null, or None for all. The others become null.
    """
    dtype = array.type
    if isinstance(dtype, pa.BaseExtensionType):
        return dtype.wrap_array(compact_array(array.storage, selected, visible))
    if pa.types.is_dictionary(dtype):  # Polars builds the dictionary for each export.
        indices = compact_array(array.indices, selected, visible)
        return pa.DictionaryArray.from_buffers(
            dtype, len(indices), indices.buffers(), array.dictionary
        )
    length = len(array) if selected is None else int(selected.sum())
    if pa.types.is_null(dtype):
        return pa.nulls(length)
    if array.null_count:
        visible = _intersect_masks(visible, _unpack_bits(array, 0))
    validity = None if visible is None else _select_values(visible, selected)
    buffers = [None if validity is None or validity.all() else _pack_bits(validity)]
    children = None
    if pa.types.is_struct(dtype):
        fields = map(array.field, range(dtype.num_fields))
        children = [compact_array(field, selected, visible) for field in fields]
    elif pa.types.is_fixed_size_list(dtype):
        size = dtype.list_size
        values = array.values.slice(array.offset * size, len(array) * size)
        masks = [None if mask is None else mask.repeat(size) for mask in (selected, visible)]
        children = [compact_array(values, *masks)]
    elif pa.types.is_nested(dtype):
        offsets, values = _compact_lists(array, selected, visible)
        buffers, children = [*buffers, offsets], [values]
    elif pa.types.is_boolean(dtype):
        buffers.append(
            _pack_bits(_select_values(_intersect_masks(_unpack_bits(array, 1), visible), selected))
        )
    elif pa.types.is_string_view(dtype) or pa.types.is_binary_view(dtype):
        buffers.append(_compact_fixed_width(array, _VIEW_BYTES, selected, visible))
        return _compact_strings(dtype, length, buffers, array.buffers()[2:])
    else:
        buffers.append(_compact_fixed_width(array, dtype.byte_width, selected, visible))
    return pa.Array.from_buffers(dtype, length, buffers, children=children)


def _compact_fixed_width(
    array: Any, width: int, selected: Mask | None, visible: Mask | None
) -> Any:
    values = _view_buffer(array, np.dtype((np.void, width)), len(array))
    if visible is not None:
        values = np.where(visible, values, np.zeros(1, values.dtype))
    values = _select_values(values, selected)
    # Array.from_buffers exposes only this range, even if the allocation is larger.
    return pa.py_buffer(values.view(np.uint8))


def _compact_lists(array: Any, selected: Mask | None, visible: Mask | None) -> tuple[Any, Any]:
    """Return the offsets buffer and the child array of a list or map array."""
    offset_type = np.dtype(np.int64 if pa.types.is_large_list(array.type) else np.int32)
    offsets = _view_buffer(array, offset_type, len(array) + 1)
    values = array.values.slice(offsets[0], offsets[-1] - offsets[0])
    if (retained := _intersect_masks(selected, visible)) is None:
        return pa.py_buffer(offsets - offsets[0] if offsets[0] else offsets), compact_array(values)
    lengths = np.diff(offsets)
    offsets = compute_offsets(_select_values(lengths * retained, selected)).astype(
        offset_type, copy=False
    )
    has_removed_values = offsets[-1] < len(values)
    return (
        pa.py_buffer(offsets),
        compact_array(values, retained.repeat(lengths) if has_removed_values else None),
    )


def _compact_strings(dtype: Any, length: int, buffers: list[Any], data: list[Any]) -> Any:
    """Return the array with these validity and view `buffers`, and only the `data` that it uses."""
    array = pa.Array.from_buffers(dtype, length, [*buffers, *data])
    if not data:
        return array
    views = np.frombuffer(buffers[1], np.int32).reshape(-1, 4)
    if len(data) == 1 and _is_packed(array, views, data[0].size):
        return array
    if views[:, _LENGTH].max(initial=0) <= MAX_INLINE_BYTES:
        return pa.Array.from_buffers(dtype, length, buffers)
    encoded = array.dictionary_encode()
    distinct = pl.Series(encoded.dictionary).cast(pl.Binary)
    is_long = distinct.bin.size() > MAX_INLINE_BYTES
    # The oldest Arrow layout concatenates the values, and Polars adopts that buffer on import.
    parts = [
        pl.Series(distinct.filter(mask).to_arrow(compat_level=pl.CompatLevel.oldest()))
        for mask in (~is_long, is_long)
    ]
    inline, packed = map(export_array, parts)
    distinct_views = np.empty(len(distinct), np.dtype((np.void, _VIEW_BYTES)))
    for mask, part in ((~is_long, inline), (is_long, packed)):
        distinct_views[mask.to_numpy()] = _view_buffer(part, distinct_views.dtype, len(part))
    codes = _view_buffer(encoded.indices, np.dtype(np.int32), length)
    new_views = distinct_views.take(codes, mode="clip")
    if array.null_count:
        new_views[~_unpack_bits(array, 0)] = bytes(_VIEW_BYTES)
    new_buffers = [buffers[0], pa.py_buffer(new_views.view(np.uint8)), *packed.buffers()[2:]]
    return pa.Array.from_buffers(dtype, length, new_buffers)


def _is_packed(array: Any, views: NDArray[np.int32], data_size: int) -> bool:
    """Return whether the only data buffer is the distinct long strings, in order of occurrence."""
    end, first_rows = 0, []
    for start in range(0, len(views), _SCAN_BLOCK_ROWS):
        block = views[start : start + _SCAN_BLOCK_ROWS]
        is_new = (block[:, _LENGTH] > MAX_INLINE_BYTES) & (block[:, _OFFSET] >= end)
        if not len(rows := np.flatnonzero(is_new)):
            continue
        offsets = block[rows, _OFFSET]
        ends = np.maximum.accumulate(np.append(end, offsets + block[rows, _LENGTH]))
        if (offsets > ends[:-1]).any():
            return False
        first_rows.append(start + rows[offsets == ends[:-1]])
        if (end := int(ends[-1])) == data_size:
            stored = pl.Series(array).gather(np.concatenate(first_rows))
            return stored.n_unique() == len(stored)
    return False


def _view_buffer(array: Any, dtype: np.dtype[Any], count: int) -> Any:
    """Return `count` entries of the array's second buffer, from its offset, without a copy."""
    if not len(array):
        return np.zeros(count, dtype)
    return np.frombuffer(array.buffers()[1], dtype, count, array.offset * dtype.itemsize)


def _unpack_bits(array: Any, buffer_index: int) -> Mask:
    first_byte, first_bit = divmod(array.offset, 8)
    packed = np.frombuffer(array.buffers()[buffer_index] or b"", np.uint8)[first_byte:]
    bits = np.unpackbits(packed, count=first_bit + len(array), bitorder="little")
    return bits[first_bit:].view(np.bool_)


def _pack_bits(mask: Mask) -> Any:
    return pa.py_buffer(np.packbits(mask, bitorder="little").data)


def _select_values(values: Any, selected: Mask | None) -> Any:
    return values if selected is None else values[selected]


def _intersect_masks(first: Mask | None, second: Mask | None) -> Mask | None:
    return second if first is None else first if second is None else first & second
