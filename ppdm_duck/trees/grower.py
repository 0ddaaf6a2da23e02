"""Breadth-first tree growth. It reads no rows: a `Splitter` selects the splits of each level."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from ppdm_duck import progress
from ppdm_duck.errors import TooLargeError
from ppdm_duck.trees.schema import Attribute

MAX_NODES = 10_000_000


class Split(NamedTuple):
    """A test of one attribute. The field names are part of the saved tree format.

    Attributes:
        attribute: The attribute's index in the schema.
        branches: The number of children.
        default: The branch for missing values, which may be an additional last one.
        pivot: None for one branch per category. Otherwise branch 0 takes the numbers up to the cut
            with this index, or the category with this code, and branch 1 takes the rest.
    """

    attribute: int
    branches: int
    default: int
    pivot: int | None = None

    def map_codes_to_branches(self, attribute: Attribute) -> NDArray[np.int64]:
        """Return the branch for each code of `attribute`, including the missing code."""
        codes = np.arange(attribute.missing_code)
        if self.pivot is None:
            return np.append(codes, self.default)
        is_second_branch = codes > self.pivot if attribute.values is None else codes != self.pivot
        return np.append(is_second_branch, self.default).astype(np.int64)


class OpaqueSplit(NamedTuple):
    """A split whose test only the site `owner` knows, and looks up by `handle`."""

    owner: str
    handle: int
    branches: int


class Node(NamedTuple):
    """An internal node, or a leaf if `split` is None.

    `label` is the index of the predicted class, and `counts` has the training rows per class. Both
    are optional. A node without a label inherits that of its nearest labeled ancestor.
    """

    split: Split | OpaqueSplit | None = None
    label: int | None = None
    counts: Sequence[float] | None = None


@dataclass(frozen=True)
class Level:
    """The nodes at one depth, ordered by parent, then by branch.

    Node `n` is branch `branches[n]` of node `parents[n]` of the previous level. The root is branch
    0 of parent 0.
    """

    depth: int
    parents: NDArray[np.int64]
    branches: NDArray[np.int64]
    may_split: bool

    def __len__(self) -> int:
        return len(self.parents)


class Splitter(Protocol):
    """Selects splits from data that it holds. It is called once per level, from the root down."""

    def split_level(self, level: Level) -> Sequence[Node]:
        """Return an internal node or a leaf for each node of `level`."""


def grow_nodes(splitter: Splitter, *, max_depth: int) -> list[Node]:
    """Grow a tree and return its nodes in breadth-first order."""
    nodes: list[Node] = []
    level_nodes: Sequence[Node] = [Node()]
    child_counts = np.ones(1, np.int64)
    with progress.show_stage("Growing a tree") as stage:
        for depth in range(max_depth + 1):
            check_node_count(len(nodes) + int(child_counts.sum()))
            parents = np.repeat(np.arange(len(child_counts)), child_counts)
            branches = np.arange(len(parents)) - (np.cumsum(child_counts) - child_counts)[parents]
            new_nodes = splitter.split_level(Level(depth, parents, branches, depth < max_depth))
            level_nodes = [
                node._replace(label=level_nodes[parent].label) if node.label is None else node
                for node, parent in zip(new_nodes, parents.tolist(), strict=True)
            ]
            nodes += level_nodes
            stage.completed_count += len(level_nodes)
            if not (child_counts := count_children(level_nodes)).any():
                return nodes
    raise ValueError(f"The splitter split a node at max_depth={max_depth}.")


def check_node_count(node_count: int) -> None:
    """Raise `TooLargeError` for a tree that might not fit in memory."""
    if node_count > MAX_NODES:
        raise TooLargeError(
            "The tree would be too large for memory. Raise min_node, lower max_depth, or ignore "
            "the columns with the most categories."
        )


def count_children(nodes: Sequence[Node]) -> NDArray[np.int64]:
    """Return each node's number of children."""
    return np.array([node.split.branches if node.split else 0 for node in nodes], np.int64)


def compute_child_offsets(nodes: Sequence[Node]) -> NDArray[np.int64]:
    """Return `offsets`: the children of node `n` are `nodes[offsets[n] : offsets[n + 1]]`."""
    return np.cumsum(np.append(1, count_children(nodes)))
