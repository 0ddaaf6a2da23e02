"""Checks that two results have the same patterns and counts, in any row or item order."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_ITEMSET_COLUMNS = ("itemset", "antecedent", "consequent")
_COUNT_COLUMNS = ("count", "antecedent_count", "consequent_count")


class ResultMismatchError(Exception):
    """Two implementations returned different results, which invalidates their timings."""


class Fingerprint(NamedTuple):
    row_count: int
    checksum: int


def require_equal(description: str, actual: object, expected: object) -> None:
    if actual != expected:
        raise ResultMismatchError(f"{description}: {actual} != {expected}")


def compute_fingerprint(result: pa.Table, item_labels: pa.Array | None = None) -> Fingerprint:
    """Return the row count and the sum of the row hashes of `result`.

    Items are integer codes, or values of `item_labels`, whose indices are their codes.
    """
    checksum = 0
    for batch in result.to_batches(max_chunksize=2**16):
        hashes = np.zeros(batch.num_rows, dtype=np.uint64)
        for name in (*_ITEMSET_COLUMNS, *_COUNT_COLUMNS):
            if name in batch.column_names:
                values = (
                    _hash_itemsets(batch[name], item_labels)
                    if name in _ITEMSET_COLUMNS
                    else batch[name]
                )
                hashes = _mix_bits(hashes + np.asarray(values).astype(np.uint64))
        checksum += int(hashes.sum())
    return Fingerprint(result.num_rows, checksum % 2**64)


def _hash_itemsets(itemsets: pa.Array, item_labels: pa.Array | None) -> np.ndarray:
    items = itemsets.flatten()
    codes = (
        items if item_labels is None else pc.index_in(items.cast(item_labels.type), item_labels)
    ).to_numpy()
    item_hashes = _mix_bits(np.arange(1, codes.max() + 2, dtype=np.uint64))
    lengths = pc.list_value_length(itemsets).to_numpy()
    return np.add.reduceat(item_hashes[codes], np.cumsum(lengths) - lengths)


def _mix_bits(values: np.ndarray) -> np.ndarray:
    """Apply the SplitMix64 finalizer."""
    values = (values ^ (values >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    values = (values ^ (values >> 27)) * np.uint64(0x94D049BB133111EB)
    return values ^ (values >> 31)
