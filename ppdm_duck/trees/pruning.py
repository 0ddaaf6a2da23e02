"""Error-based pruning (Quinlan 1993): a leaf replaces a subtree of no lower estimated error."""

from collections.abc import Sequence
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from ppdm_duck.trees.grower import Node, compute_child_offsets

_CONFIDENCE = 0.25
# A subtree must save this many errors to be kept.
_MIN_ERROR_REDUCTION = 0.1


def prune_nodes(nodes: Sequence[Node]) -> Sequence[Node]:
    """Return the nodes of the pruned tree. A tree without counts is returned unchanged."""
    if any(node.counts is None for node in nodes):
        return nodes
    child_offsets = compute_child_offsets(nodes).tolist()
    errors = _estimate_leaf_errors(nodes).tolist()
    keeps_split = [False] * len(nodes)
    for index in np.flatnonzero(np.diff(child_offsets))[::-1].tolist():
        subtree_errors = sum(errors[child_offsets[index] : child_offsets[index + 1]])
        if subtree_errors + _MIN_ERROR_REDUCTION < errors[index]:
            errors[index], keeps_split[index] = subtree_errors, True
    kept_indices = [0]
    for index in kept_indices:
        if keeps_split[index]:
            kept_indices.extend(range(child_offsets[index], child_offsets[index + 1]))
    return [
        nodes[index] if keeps_split[index] else Node(None, *nodes[index][1:])
        for index in kept_indices
    ]


def estimate_errors(nodes: Sequence[Node]) -> float:
    """Return a pessimistic estimate of the errors on a test set of the training set's size."""
    return float(_estimate_leaf_errors([node for node in nodes if node.split is None]).sum())


def _estimate_leaf_errors(nodes: Sequence[Node]) -> NDArray[np.float64]:
    """Return the upper confidence bound on each node's error count if it were a leaf.

    The bound is exact for a node without training errors, and otherwise Wilson's.
    """
    counts = np.array([node.counts for node in nodes], np.float64)
    node_sizes = counts.sum(axis=1)
    error_counts, trials = node_sizes - counts.max(axis=1), np.maximum(node_sizes, 1)
    z = NormalDist().inv_cdf(1 - _CONFIDENCE)
    error_rate = np.minimum((error_counts + 0.5) / trials, 1)
    half_width = z * np.sqrt(error_rate * (1 - error_rate) / trials + (z / trials / 2) ** 2)
    upper_bound = (error_rate + z * z / trials / 2 + half_width) / (1 + z * z / trials)
    return np.asarray(
        node_sizes * np.where(error_counts > 0, upper_bound, 1 - _CONFIDENCE ** (1 / trials))
    )
