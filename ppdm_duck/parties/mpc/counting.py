"""Support counting on secret-shared bit columns, when no site knows a whole row.

`columns` has one bitset of rows per item. A candidate is a row of indices into `columns`.
"""

import numpy as np

from ppdm_duck.kernels.ragged import Int32Array
from ppdm_duck.parties.mpc.circuits import count_set_bits
from ppdm_duck.parties.mpc.party import Party
from ppdm_duck.parties.mpc.secret_sharing import PackedBits, RingArray, unpack_bits

# Traffic per data row.
BYTES_PER_AND = 5 / 8
BYTES_PER_MATRIX_COLUMN = 24.25
_BYTES_PER_OUTER_AND = 1 / 8  # for each cell of a broadcast (outer) AND

_BATCH_BYTES = 1 << 23  # in one operand
_MAX_MATRIX_CELLS = 1 << 22


def count_supports(party: Party, columns: PackedBits, candidates: Int32Array) -> RingArray:
    """Return shares of each candidate's support count, by the method with the least traffic."""
    prefixes, prefix_indices = np.unique(candidates[:, :-1], axis=0, return_inverse=True)
    last_items, last_indices = np.unique(candidates[:, -1], return_inverse=True)
    cell_count = len(prefixes) * len(last_items)
    matmul_cost = BYTES_PER_MATRIX_COLUMN * (len(prefixes) + len(last_items))
    adder_cost = BYTES_PER_AND * len(candidates)
    adder_cost += min(adder_cost, _BYTES_PER_OUTER_AND * cell_count)  # to intersect the columns
    if matmul_cost < adder_cost and cell_count <= _MAX_MATRIX_CELLS:
        counts = _count_with_matmul(party, columns, prefixes, last_items)
        return counts[prefix_indices, last_indices]
    return _count_with_adders(party, columns, candidates)


def cross_tabulate(party: Party, *column_groups: PackedBits) -> RingArray:
    """Return shares of a contingency table, with one axis for each group of columns."""
    shape = [len(group) for group in column_groups]
    candidates = np.indices(shape).reshape(len(shape), -1).T + np.cumsum([0, *shape[:-1]])
    return count_supports(party, np.vstack(column_groups), candidates).reshape(shape)


def _count_with_adders(party: Party, columns: PackedBits, candidates: Int32Array) -> RingArray:
    """Count each candidate separately. Traffic is proportional to `len(candidates)`."""
    batch_size = max(1, _BATCH_BYTES // max(1, columns.shape[1] * candidates.shape[1]))
    batches = np.split(candidates, range(batch_size, len(candidates), batch_size))
    return np.concatenate(
        [count_set_bits(party, _intersect_columns(party, columns, batch)) for batch in batches]
    )


def _intersect_columns(party: Party, columns: PackedBits, candidates: Int32Array) -> PackedBits:
    """Compute the AND of each candidate's columns.

    An outer AND of all prefixes with all last items masks each column only once, so it is used
    when it sends less than one AND per candidate.
    """
    if candidates.shape[1] == 1:
        return columns[candidates[:, 0]]
    prefixes, prefix_indices = np.unique(candidates[:, :-1], axis=0, return_inverse=True)
    last_items, last_indices = np.unique(candidates[:, -1], return_inverse=True)
    left, right = _intersect_columns(party, columns, prefixes), columns[last_items]
    outer_cost = _BYTES_PER_OUTER_AND * (len(left) * len(right) + 2 * (len(left) + len(right)))
    if outer_cost < BYTES_PER_AND * len(candidates):
        return party.bitwise_and(left[:, None], right[None])[prefix_indices, last_indices]
    return party.bitwise_and(left[prefix_indices], right[last_indices])


def _count_with_matmul(
    party: Party, columns: PackedBits, prefixes: Int32Array, last_items: Int32Array
) -> RingArray:
    """Count all (prefix, last item) pairs. Traffic is proportional to the sum of both lengths."""
    counts = np.zeros((len(prefixes), len(last_items)), np.uint64)
    # The dealer sends a whole count matrix per batch. To amortize that, a batch has at least as
    # many data rows as the matrix's shorter side.
    batch_width = max(_BATCH_BYTES // (64 * max(counts.shape)), min(counts.shape) // 8)
    for start in range(0, columns.shape[1], batch_width):
        batch = columns[:, start : start + batch_width]
        left = party.bits_to_ring(unpack_bits(_intersect_columns(party, batch, prefixes)))
        counts += party.matmul(left, party.bits_to_ring(unpack_bits(batch[last_items])).T)
    return counts
