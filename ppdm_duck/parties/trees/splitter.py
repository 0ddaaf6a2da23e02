"""Selects splits and leaf labels from secret-shared counts (after Lindell and Pinkas 2000).

A node's histogram is `counts[bin, class]`, with one bin for each code of each attribute.
"""

from abc import abstractmethod
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from ppdm_duck.errors import TooLargeError
from ppdm_duck.kernels.ragged import Int64Array
from ppdm_duck.parties.mpc.circuits import is_negative
from ppdm_duck.parties.mpc.fixed_point import (
    BYTES_PER_LOG,
    FRACTION_BITS,
    MAX_COUNT,
    compute_n_log_n,
    select_by_argmin,
)
from ppdm_duck.parties.mpc.party import Party
from ppdm_duck.parties.mpc.secret_sharing import RingArray, to_ring
from ppdm_duck.trees.grower import Level, Node, OpaqueSplit, Split, Splitter
from ppdm_duck.trees.schema import Attribute
from ppdm_duck.trees.scoring import create_split
from ppdm_duck.trees.settings import Settings

NodeSplit = Split | OpaqueSplit | None  # None for a leaf

# A later split wins only if it gains 2**-25 bits more. That exceeds the rounding error of two
# scores, so equal gains go to the first split, as on pooled rows. Over a whole tournament the
# tolerance adds up to less than a millionth of a bit.
_GAIN_TOLERANCE = 1 << FRACTION_BITS - 25
_COUNTS_PER_BATCH = 1 << 17
MAX_COUNTS_PER_NODE = 1 << 20


class SplitCandidates:
    """All the possible splits of a node.

    Attributes:
        splits: The splits in tie-breaking order. The first is None, which makes the node a leaf.
        bin_offsets: The first histogram bin of each attribute, followed by the number of bins.
        counts_per_node: The size of a node's histogram.
        bytes_per_node: The traffic to score all the splits of one node.
    """

    def __init__(
        self, attributes: Sequence[Attribute], class_count: int, settings: Settings
    ) -> None:
        self.bin_offsets = np.cumsum([0, *(attribute.missing_code + 1 for attribute in attributes)])
        self.counts_per_node = int(self.bin_offsets[-1]) * class_count
        if self.counts_per_node > MAX_COUNTS_PER_NODE:
            raise TooLargeError(
                "The number of values and cuts in all columns, times the number of classes, is "
                f"{self.counts_per_node:,}; the limit is {MAX_COUNTS_PER_NODE:,}. Ignore some "
                "columns, or group their values."
            )
        self.splits: list[Split | None] = [None]
        # Each branch is a range of bins. A leaf has one branch: all bins of the first attribute.
        branch_ranges = [(0, int(self.bin_offsets[1]))]
        for index, (start, end) in enumerate(pairwise(self.bin_offsets.tolist())):
            is_numeric = attributes[index].values is None
            for pivot in range(len(attributes[index].cuts) if is_numeric else 1):
                self.splits.append(create_split(attributes, index, settings, pivot=pivot))
                edges = (start, start + pivot + 1, end - 1, end)  # <= cut, > cut, missing
                branch_ranges += pairwise(edges if is_numeric else range(start, end + 1))
        self._ranges, self._range_indices = np.unique(branch_ranges, axis=0, return_inverse=True)
        self._branch_offsets = np.cumsum(
            [0, *(split.branches if split else 1 for split in self.splits[:-1])]
        )
        self.bytes_per_node = len(self._ranges) * (class_count + 1) * BYTES_PER_LOG

    def compute_entropies(self, party: Party, histograms: RingArray) -> RingArray:
        """Return shares of `[node, split]`: the conditional class entropy times the node's size."""
        cumulative = np.pad(histograms, [(0, 0), (1, 0), (0, 0)]).cumsum(axis=1)
        counts = cumulative[:, self._ranges[:, 1]] - cumulative[:, self._ranges[:, 0]]
        logs = compute_n_log_n(party, np.dstack([counts.sum(axis=2), counts]))
        range_entropies = logs[..., 0] - logs[..., 1:].sum(axis=2)
        branch_entropies = range_entropies[:, self._range_indices]
        return np.asarray(np.add.reduceat(branch_entropies, self._branch_offsets, axis=1))


class SecureSplitter(Splitter):
    """Opens each node's split or label, but not the reason why a node is a leaf.

    To hide that reason, leaves are scored like other nodes, and an empty leaf takes its parent's
    label on shares.
    """

    def __init__(
        self,
        party: Party,
        candidates: SplitCandidates,
        settings: Settings,
        label_recipient: str | None = None,
    ) -> None:
        """Create a splitter that opens labels to `label_recipient`, or to all sites if None."""
        self.party, self.candidates, self.settings = party, candidates, settings
        self._label_recipient = label_recipient
        self._parent_level: tuple[list[NodeSplit], RingArray] | None = None  # splits, class counts

    @abstractmethod
    def apply_splits(self, splits: Sequence[NodeSplit]) -> None:
        """Move the rows from the current level's nodes to their children."""

    @abstractmethod
    def count_classes(self) -> RingArray:
        """Return shares of `counts[node, class]` for the current level."""

    @abstractmethod
    def find_splits(self, node_indices: Int64Array, class_counts: RingArray) -> list[NodeSplit]:
        """Return the splits of some nodes of the current level, given their class counts."""

    def split_level(self, level: Level) -> list[Node]:
        """Return a split or a leaf for each node of `level`."""
        if self._parent_level:
            self.apply_splits(self._parent_level[0])
        class_counts = self.count_classes()
        splits: list[NodeSplit] = [None] * len(level)
        if level.may_split:
            batch_size = max(1, _COUNTS_PER_BATCH // self.candidates.counts_per_node)
            for start in range(0, len(level), batch_size):
                batch = slice(start, start + batch_size)
                splits[batch] = self.find_splits(np.arange(len(level))[batch], class_counts[batch])
        leaves = np.flatnonzero([split is None for split in splits])
        parent_counts = self._parent_level[1][level.parents] if self._parent_level else class_counts
        labels = (
            self._open_labels(class_counts[leaves], parent_counts[leaves]) if len(leaves) else []
        )
        labels_by_node = dict(zip(leaves.tolist(), labels, strict=False))
        self._parent_level = splits, class_counts
        return [Node(split, labels_by_node.get(index)) for index, split in enumerate(splits)]

    def select_best_candidate(
        self, histograms: RingArray, class_counts: RingArray, payloads: RingArray
    ) -> RingArray:
        """Return shares of `payloads[:, candidate]` for each node's candidate of highest gain."""
        node_sizes = class_counts.sum(axis=1, dtype=np.uint64)
        entropies = self.candidates.compute_entropies(self.party, histograms)
        # In a node below min_node, force the first candidate, a leaf, to win.
        entropies[:, 0] -= self._is_below(node_sizes, self.settings.min_node) << 61
        tolerance = node_sizes[:, None] * _GAIN_TOLERANCE
        return select_by_argmin(self.party, entropies, payloads, tolerance)

    def _open_labels(self, class_counts: RingArray, parent_counts: RingArray) -> list[int]:
        """Return each leaf's majority class, or an empty list if this site may not learn them."""
        party = self.party
        is_empty = self._is_below(class_counts.sum(axis=1, dtype=np.uint64), 1)
        votes = class_counts + party.multiply(is_empty[:, None], parent_counts)
        [shares] = select_by_argmin(party, -votes, to_ring([range(votes.shape[1])]))
        labels = party.open(shares, "the class of each leaf", recipient=self._label_recipient)
        return list(labels.tolist()) if self._label_recipient in (None, party.name) else []

    def _is_below(self, node_sizes: RingArray, minimum: int) -> RingArray:
        """Return shares of 1 where `node_sizes < minimum`, and of 0 elsewhere."""
        bound = self.party.share_constant(to_ring(min(minimum, MAX_COUNT + 1)))
        return self.party.bits_to_ring(is_negative(self.party, node_sizes - bound, 32))
