"""Transfer encoded baskets from SQL to a kernel, in chunks of bytes.

A chunk contains its basket count and the byte width of a code, then each basket's length, then the
codes.
"""

from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from ppdm_duck.engine.steps import ScalarUdf, Step, load_materialized, load_view
from ppdm_duck.kernels.ragged import RaggedArray, compute_offsets

PACKED_TYPE = "blob[]"
_HEADER_LENGTH = 2


def encode_baskets(lines: Step, dictionary: Step) -> Step:
    """Return each basket's `codes`, given a `dictionary` of `item` and `code`."""
    return load_view("counting/encoded_baskets.duckdb", lines=lines, dictionary=dictionary)


def pack_chunks(baskets: Step) -> Step:
    """Pack encoded baskets for a kernel, one `chunk` per row."""
    return load_materialized(
        "counting/packed_baskets.duckdb", pack=pack_baskets, encoded_baskets=baskets
    )


def unpack_chunks(chunks: pl.Series) -> RaggedArray:
    """Return the baskets of all `chunks`."""
    lengths, codes = [np.empty(0, np.int32)], [np.empty(0, np.int32)]
    blobs: Any = chunks.to_arrow(compat_level=pl.CompatLevel.newest())
    for scalar in blobs:
        chunk = scalar.as_buffer()
        basket_count, code_width = np.frombuffer(chunk, np.int32, _HEADER_LENGTH).tolist()
        lengths.append(np.frombuffer(chunk, np.int32, basket_count, offset=4 * _HEADER_LENGTH))
        codes.append(
            np.frombuffer(chunk, f"i{code_width}", offset=4 * (_HEADER_LENGTH + basket_count))
        )
    return RaggedArray(compute_offsets(np.concatenate(lengths)), np.concatenate(codes))


def _pack_batch(argument: Any) -> Any:
    """Return the rows of one UDF call as a chunk in the first result row, and nulls in the rest."""
    lists = argument.chunk(0)
    offsets, codes = lists.offsets.to_numpy(), lists.values.to_numpy()
    codes = codes[offsets[0] : offsets[-1]]
    codes = codes.astype(np.int16) if codes.max(initial=0) < 2**15 else codes
    header = np.array([len(lists), codes.itemsize], np.int32)
    chunk = b"".join(part.data for part in (header, np.diff(offsets).astype(np.int32), codes))
    ends, is_valid = np.full(len(lists) + 1, len(chunk), np.int64), np.zeros(len(lists), np.uint8)
    ends[0], is_valid[0] = 0, 1
    buffers: list[Any] = [pa.py_buffer(part) for part in (is_valid.data, ends.data, chunk)]
    return pa.Array.from_buffers(pa.large_binary(), len(lists), buffers)


pack_baskets = ScalarUdf("ppdm_kernel_pack", _pack_batch, ["integer[]"], "blob")
