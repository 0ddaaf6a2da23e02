"""Conversion between ragged arrays and list columns, without a copy where the types allow."""

import numpy as np
import polars as pl
import pyarrow as pa

from ppdm_duck.kernels.buffers import MAX_INLINE_BYTES, compact_array, export_array
from ppdm_duck.kernels.ragged import Int64Array, RaggedArray, compute_offsets


class ItemDecoder:
    """A decoder for kernel output, in which each item is written as `labels[code]`.

    The label is the item itself for Int32 and Int64 items, which then need no decoding. For other
    types, or if the caller also needs the codes, it is the item's code.
    """

    def __init__(self, dictionary: pl.Series, *, needs_codes: bool = False) -> None:
        self._dictionary = dictionary
        self._writes_items = dictionary.dtype in (pl.Int32, pl.Int64) and not needs_codes
        self.labels = (
            dictionary.to_numpy(writable=True)
            if self._writes_items
            else np.arange(len(dictionary), dtype=np.int32)
        )

    def decode_lists(self, label_lists: RaggedArray) -> pl.Series:
        """Convert a kernel's lists of labels to lists of items."""
        if self._writes_items:
            return to_list_column(label_lists.offsets, pl.Series(label_lists.values))
        codes = pl.Series(label_lists.values.view(np.uint32))
        return to_list_column(
            label_lists.offsets, _compact_dictionary(self._dictionary, codes)[codes]
        )


def _compact_dictionary(dictionary: pl.Series, codes: pl.Series) -> pl.Series:
    """Return `dictionary` with a string buffer that holds only the entries that `codes` use.

    Decoded items share that buffer. It is far cheaper to compact here than after decoding.
    """
    if dictionary.dtype != pl.String or codes.is_empty():
        return dictionary
    if (dictionary.str.len_bytes() <= MAX_INLINE_BYTES).all():
        return pl.Series(compact_array(export_array(dictionary)))
    used = codes.unique(maintain_order=True)
    indices = np.zeros(len(dictionary), np.uint32)
    indices[used.to_numpy()] = np.arange(len(used))
    return pl.Series(compact_array(export_array(dictionary[used])))[indices]


def to_list_column(offsets: np.ndarray, values: pl.Series) -> pl.Series:
    """Return a list column that shares the buffers of `offsets` and `values`."""
    flat_values = export_array(values)
    buffers = [None, pa.py_buffer(offsets.data)]
    list_type = pa.large_list(flat_values.type)
    return pl.Series(
        pa.Array.from_buffers(list_type, len(offsets) - 1, buffers, children=[flat_values])
    )


def flatten_list_column(lists: pl.Series) -> tuple[Int64Array, pl.Series]:
    """Return the offsets and the values of `lists`. A null list counts as empty."""
    offsets = compute_offsets(lists.list.len().fill_null(0).to_numpy())
    return offsets, lists.explode(empty_as_null=False, keep_nulls=False)


def view_as_ragged_array(lists: pl.Series) -> RaggedArray:
    """Return lists of codes as a ragged array, which may be read-only."""
    offsets, codes = flatten_list_column(lists)
    return RaggedArray(offsets, codes.to_numpy())


def to_ragged_array(lists: pl.Series) -> RaggedArray:
    """Return lists of codes as a writable ragged array. Numba recompiles for a read-only one."""
    offsets, codes = view_as_ragged_array(lists)
    return RaggedArray(offsets, np.require(codes, requirements="W"))
