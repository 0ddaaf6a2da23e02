"""Decision tree kernels: count classes, score splits and partition rows.

An attribute's table of class counts has one slot for each code, and a last one for missing values.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ppdm_duck.kernels.compiler import kernel, subroutine
from ppdm_duck.kernels.ragged import Float64Array, Int64Array

MULTIWAY, ONE_VS_REST, THRESHOLD = range(3)
# Scores that differ by at most this many bits are tied.
SCORE_TOLERANCE = 1e-9
# Most nodes have small counts, and logarithms dominate their cost.
_N_LOG_N_TABLE = np.arange(1024) * np.log2(np.maximum(np.arange(1024), 1))


class NodeRows(NamedTuple):
    """Encoded rows grouped by node. A row represents `weights[row]` identical rows."""

    codes: NDArray[np.uint16]
    labels: NDArray[np.uint16]
    weights: Int64Array
    offsets: Int64Array
    """The rows of node `n` are `range(offsets[n], offsets[n + 1])`."""


class SplitCriterion(NamedTuple):
    """How one attribute's splits are formed and compared."""

    split_type: int
    """`MULTIWAY`, `ONE_VS_REST` or `THRESHOLD`."""
    min_branch_size: float
    """At least two branches of a split must have this many rows."""
    has_missing_branch: bool
    uses_gain_ratio: bool
    penalizes_thresholds: bool
    """Whether to apply C4.5's penalty for the number of candidate thresholds."""


class SplitScores(NamedTuple):
    """One attribute's best split at each node. The gain is 0 where no split is valid."""

    gain: Float64Array
    gain_ratio: Float64Array
    pivot: Int64Array
    next_slot: Int64Array
    """The first non-empty slot after the pivot."""
    largest_branch: Int64Array
    """The branch with the most rows, excluding missing values."""


@kernel
def count_classes(
    rows: NodeRows, nodes: Int64Array, attribute_offsets: Int64Array, counts: Float64Array
) -> None:
    """Accumulate `counts[index, attribute_offsets[attribute] + code, class]` for `nodes[index]`."""
    codes, labels, weights, row_offsets = rows
    for index, node in enumerate(nodes):
        for row in range(np.uint64(row_offsets[node]), np.uint64(row_offsets[node + 1])):
            label, weight = labels[row], np.float64(weights[row])
            for attribute in range(codes.shape[1]):
                counts[
                    index, np.uint64(attribute_offsets[attribute] + codes[row, attribute]), label
                ] += weight


@subroutine
def _select_branch(
    code: int, split_type: int, pivot: int, missing_code: int, default_branch: int
) -> int:
    side = int(code > pivot if split_type == THRESHOLD else code != pivot)
    return default_branch if code == missing_code else int(code) if split_type == MULTIWAY else side


@kernel
def partition_rows(
    rows: NodeRows, splits: Int64Array, child_rows: NodeRows, class_counts: Int64Array
) -> None:
    """Copy each row to its child node, and count the classes of each child.

    Args:
        rows: The rows of the current level.
        splits: Rows of (node, attribute, split type, pivot, missing code, default branch, branch
            count).
        child_rows: Receives the rows of the next level.
        class_counts: Receives the counts by child and class. Must be zero on entry.
    """
    codes, labels, weights, row_offsets = rows
    cursors = np.zeros(len(class_counts), np.int64)
    first_child = 0
    for split in range(len(splits)):
        node, attribute, split_type, pivot, missing_code, default_branch, branch_count = splits[
            split
        ]
        node_rows = range(np.uint64(row_offsets[node]), np.uint64(row_offsets[node + 1]))
        for row in node_rows:
            child = first_child + _select_branch(
                codes[row, attribute], split_type, pivot, missing_code, default_branch
            )
            cursors[child] += 1
            class_counts[child, labels[row]] += weights[row]
        for child in range(first_child, first_child + branch_count):
            child_rows.offsets[child + 1] = child_rows.offsets[child] + cursors[child]
            cursors[child] = child_rows.offsets[child]
        for row in node_rows:
            child = first_child + _select_branch(
                codes[row, attribute], split_type, pivot, missing_code, default_branch
            )
            position = np.uint64(cursors[child])
            cursors[child] += 1
            child_rows.labels[position] = labels[row]
            child_rows.weights[position] = weights[row]
            for column in range(codes.shape[1]):
                child_rows.codes[position, column] = codes[row, column]
        first_child += branch_count


@subroutine
def _compute_n_log_n(count: float) -> float:
    if count < len(_N_LOG_N_TABLE) and count == int(count):
        return _N_LOG_N_TABLE[max(0, int(count))]  # type: ignore[no-any-return]
    return count * np.log2(count) if count > 0 else 0.0


@subroutine
def _compute_entropy(class_counts: Float64Array) -> tuple[float, float]:
    """Return the number of rows and their total class entropy in bits."""
    size = bits = 0.0
    for count in class_counts:
        size += count
        bits -= _compute_n_log_n(count)
    return size, bits + _compute_n_log_n(size)


@kernel
def score_splits(
    counts: Float64Array,
    first_slot: int,
    missing_slot: int,
    criterion: SplitCriterion,
    best: SplitScores,
) -> None:
    """Write one attribute's best split at each node to `best`.

    Args:
        counts: Class counts by node, slot and class.
        first_slot: The slot of the attribute's code 0.
        missing_slot: The attribute's last slot, which counts missing values.
        criterion: How splits are formed and compared.
        best: Receives the result. Must be zero on entry.
    """
    class_count = counts.shape[2]
    known, left, right = np.empty(class_count), np.empty(class_count), np.empty(class_count)
    slot_sizes = np.empty(missing_slot - first_slot)
    for node in range(len(counts)):
        known[:], left[:], slot_sizes[:] = 0, 0, 0
        for slot in range(len(slot_sizes)):
            for label in range(class_count):
                known[label] += counts[node, first_slot + slot, label]
                slot_sizes[slot] += counts[node, first_slot + slot, label]
        known_size, gain_bits = _compute_entropy(known)
        missing_size, missing_bits = _compute_entropy(counts[node, missing_slot])
        size, large_branch_count = known_size + missing_size, 0
        if criterion.has_missing_branch:
            for label in range(class_count):
                right[label] = known[label] + counts[node, missing_slot, label]
            gain_bits = _compute_entropy(right)[1] - missing_bits
            large_branch_count = int(missing_size >= criterion.min_branch_size)
        split_info = _compute_n_log_n(size) - _compute_n_log_n(missing_size)
        if criterion.split_type == MULTIWAY:
            for slot in range(len(slot_sizes)):
                if slot_sizes[slot] > 0:
                    gain_bits -= _compute_entropy(counts[node, first_slot + slot])[1]
                    split_info -= _compute_n_log_n(slot_sizes[slot])
                    large_branch_count += slot_sizes[slot] >= criterion.min_branch_size
                    if slot_sizes[slot] > slot_sizes[best.largest_branch[node]]:
                        best.largest_branch[node] = slot
            if large_branch_count >= 2:
                best.gain[node], best.gain_ratio[node] = gain_bits / size, gain_bits / split_info
            continue
        best_score, candidate_count = 0.0, 0
        for slot in range(len(slot_sizes)):
            if slot_sizes[slot] == 0 and (slot > 0 or criterion.split_type == ONE_VS_REST):
                continue
            if best.next_slot[node] <= best.pivot[node]:
                best.next_slot[node] = slot
            left_size = 0.0
            for label in range(class_count):
                previous = left[label] if criterion.split_type == THRESHOLD else 0.0
                left[label] = previous + counts[node, first_slot + slot, label]
                right[label] = known[label] - left[label]
                left_size += left[label]
            right_size = known_size - left_size
            large_side_count = int(left_size >= criterion.min_branch_size) + int(
                right_size >= criterion.min_branch_size
            )
            if large_branch_count + large_side_count < 2 or (
                criterion.split_type == THRESHOLD and slot == len(slot_sizes) - 1
            ):
                continue
            candidate_count += 1
            gain = (gain_bits - _compute_entropy(left)[1] - _compute_entropy(right)[1]) / size
            ratio = (
                gain
                * size
                / (split_info - _compute_n_log_n(left_size) - _compute_n_log_n(right_size))
            )
            score = ratio if criterion.uses_gain_ratio else gain
            if gain > SCORE_TOLERANCE and score > best_score + SCORE_TOLERANCE:
                best_score, best.gain[node], best.gain_ratio[node] = score, gain, ratio
                best.pivot[node] = best.next_slot[node] = slot
                best.largest_branch[node] = right_size > left_size
        if criterion.penalizes_thresholds and best_score > 0:
            penalty_factor = max(0.0, 1 - np.log2(candidate_count) / size / best.gain[node])
            best.gain[node] *= penalty_factor
            best.gain_ratio[node] *= penalty_factor
