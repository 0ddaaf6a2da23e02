"""Dictionary-encode columns of any type as baskets of integer item codes."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl
import pyarrow.compute as pc
from numpy.typing import NDArray

from ppdm_duck.kernels.compiler import kernel
from ppdm_duck.kernels.list_columns import flatten_list_column
from ppdm_duck.kernels.ragged import NO_ITEM, Int32Array, Int64Array, RaggedArray
from ppdm_duck.kernels.threads import submit_task

# Integers serve as their own codes if their range exceeds the column length by less than this.
_MAX_UNUSED_CODES = 1024


class EncodedBaskets(NamedTuple):
    """Baskets of item codes, and the dictionary that maps each code to its item."""

    baskets: RaggedArray
    dictionary: pl.Series


def encode_rows(baskets: pl.Series, items: pl.Series) -> EncodedBaskets:
    """Encode one row per basket and item, in any order. Basket ids must not be null."""
    encoded_items = submit_task(lambda: _encode_column(items))
    run_offsets = _find_run_offsets(baskets)
    run_ids = baskets[run_offsets[:-1].astype(np.uint32)]
    if run_ids.is_sorted():  # Each basket is then a single run.
        codes, dictionary = encoded_items.result()
        return EncodedBaskets(RaggedArray(run_offsets, codes), dictionary)
    basket_codes, distinct_ids = _encode_column(run_ids)
    codes, dictionary = encoded_items.result()
    grouped = RaggedArray(np.zeros(len(distinct_ids) + 2, np.int64), np.empty_like(codes))
    _group_runs(RaggedArray(run_offsets, codes), basket_codes, grouped)
    # Drop the integer ids that no row uses: they are not baskets.
    offsets = grouped.offsets[np.diff(grouped.offsets, prepend=-1) > 0]
    return EncodedBaskets(RaggedArray(offsets, grouped.values), dictionary)


def encode_lists(lists: pl.Series) -> EncodedBaskets:
    """Encode a column with one list of items per basket."""
    offsets, items = flatten_list_column(lists)
    codes, dictionary = _encode_column(items)
    return EncodedBaskets(RaggedArray(offsets, codes), dictionary)


def encode_items_by_group(
    baskets: RaggedArray, groups: Int32Array
) -> tuple[RaggedArray, Int64Array, Int64Array]:
    """Assign a separate code to each (item, group) pair.

    Args:
        baskets: Item codes.
        groups: The group index of each basket.

    Returns:
        The recoded baskets, the original code of each new code, and the group of each new code.
    """
    group_count = int(groups.max(initial=0)) + 1
    pairs = baskets.values.astype(np.int64) * group_count
    pairs += np.repeat(groups, np.diff(baskets.offsets))
    column = pl.Series(pairs)
    codes, dictionary = _encode_column(column.set(column < 0, None))
    return RaggedArray(baskets.offsets, codes), *np.divmod(dictionary.to_numpy(), group_count)


def _find_run_offsets(baskets: pl.Series) -> Int64Array:
    """Return the offsets of the runs of adjacent rows with equal basket ids."""
    is_start = np.ones(len(baskets) + 1, np.bool_)
    if baskets.dtype.is_integer():
        ids = baskets.to_numpy()
        np.not_equal(ids[1:], ids[:-1], out=is_start[1:-1])
    else:
        is_start[1:-1] = (baskets[1:] != baskets[:-1]).to_numpy()
    run_offsets = np.empty(np.count_nonzero(is_start), np.int64)
    _write_true_indices(is_start, run_offsets)
    return run_offsets


def _encode_column(column: pl.Series) -> tuple[Int32Array, pl.Series]:
    """Return a code for each value, and the dictionary, which may include unused values."""
    if column.dtype.is_integer() and not column.has_nulls():
        values = column.to_numpy()
        minimum, maximum = (int(values.min()), int(values.max())) if len(values) else (0, -1)
        if maximum - minimum < len(values) + _MAX_UNUSED_CODES:
            codes = values.astype(np.int32)  # Large ids wrap around, as does their minimum.
            if 0 <= minimum < _MAX_UNUSED_CODES:
                minimum = 0
            else:
                codes -= np.array(minimum).astype(np.int32)
            return codes, pl.Series(np.arange(minimum, maximum + 1, dtype=values.dtype))
    encoded: Any = pc.dictionary_encode(column.to_arrow(compat_level=pl.CompatLevel.newest()))
    codes = pl.Series(encoded.indices).fill_null(NO_ITEM).to_numpy(writable=True)
    return codes, pl.Series(encoded.dictionary)


@kernel
def _write_true_indices(mask: NDArray[np.bool_], indices: Int64Array) -> None:
    """Compute `np.flatnonzero(mask)` without branches. The last element of `mask` must be true."""
    end = np.uint64(0)
    for index in range(len(mask)):
        indices[end] = index
        end += np.uint64(mask[index])


@kernel
def _group_runs(runs: RaggedArray, basket_codes: Int32Array, grouped: RaggedArray) -> None:
    """Counting-sort runs by basket. `offsets[b + 1]` is basket b's write cursor, then its end."""
    offsets, codes = grouped
    for run in range(len(basket_codes)):
        offsets[basket_codes[run] + 2] += runs.offsets[run + 1] - runs.offsets[run]
    for basket in range(2, len(offsets)):
        offsets[basket] += offsets[basket - 1]
    for run in range(len(basket_codes)):
        shift = offsets[basket_codes[run] + 1] - runs.offsets[run]
        for row in range(runs.offsets[run], runs.offsets[run + 1]):
            codes[row + shift] = runs.values[row]
        offsets[basket_codes[run] + 1] = runs.offsets[run + 1] + shift
