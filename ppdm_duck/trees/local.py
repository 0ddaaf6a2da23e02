"""Tree fitting for rows that are all in this process."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from itertools import chain

import numpy as np
import polars as pl

from ppdm_duck.engine.session import open_session
from ppdm_duck.engine.steps import create_frame_step, load_view
from ppdm_duck.kernels.decision_tree import NodeRows, count_classes, partition_rows
from ppdm_duck.kernels.ragged import Float64Array, Int64Array
from ppdm_duck.kernels.threads import map_in_threads, split_range
from ppdm_duck.trees import pruning
from ppdm_duck.trees.grower import Level, Node, Split, check_node_count, grow_nodes
from ppdm_duck.trees.schema import FeatureSchema
from ppdm_duck.trees.scoring import get_split_kind, score_attribute, select_best_splits
from ppdm_duck.trees.settings import Settings
from ppdm_duck.trees.tree import Tree

# Counting fewer rows than this takes less time than starting DuckDB.
_MIN_ROWS_TO_DEDUPLICATE = 100_000
_COUNTS_PER_BATCH = 1 << 19
# This many class counts take as much memory as the rest of a node.
_COUNTS_PER_NODE_SIZE = 10
_MIN_ROWS_PER_THREAD = 20_000


def grow_tree(rows: pl.DataFrame, schema: FeatureSchema, settings: Settings) -> Tree:
    """Fit a tree to `rows`, all of which must have a class."""
    encoded_rows = encode_weighted_rows(rows, schema)
    variants = [settings]
    if settings.branching == "best":
        variants = [replace(settings, branching="multiway")]
        if any(len(attribute.values or ()) > 2 for attribute in schema.attributes):
            variants.append(replace(settings, branching="binary"))

    def grow_variant(variant: Settings) -> tuple[float, Sequence[Node]]:
        nodes = grow_nodes(
            LocalSplitter(encoded_rows, schema, variant), max_depth=variant.max_depth
        )
        final_nodes = pruning.prune_nodes(nodes) if variant.prune else nodes
        return pruning.estimate_errors(final_nodes), final_nodes

    _, nodes = min(map(grow_variant, variants), key=lambda result: result[0])
    return Tree(schema, tuple(nodes))


class PartitionedRows:
    """Encoded rows, partitioned by the nodes of the current level.

    `class_counts[node, class]` is the number of rows of each class in each of those nodes.
    """

    def __init__(self, encoded_rows: NodeRows, schema: FeatureSchema, settings: Settings) -> None:
        self._rows, self._attributes, self._settings = encoded_rows, schema.attributes, settings
        self._bin_offsets = np.cumsum(
            [0, *(attribute.missing_code + 1 for attribute in self._attributes)]
        )
        self._buffers = [NodeRows(*map(np.empty_like, encoded_rows)) for _ in range(2)]
        root_counts = np.bincount(encoded_rows.labels, encoded_rows.weights, len(schema.classes))
        self.class_counts = root_counts.astype(np.int64)[None]

    def count_by_bin(self, nodes: Int64Array) -> Float64Array:
        """Return `counts[node, bin, class]`, with one bin for each code of each attribute."""
        counts = np.zeros((len(nodes), self._bin_offsets[-1], self.class_counts.shape[1]))
        count_classes(self._rows, nodes, self._bin_offsets, counts)
        return counts

    def apply_splits(self, splits: dict[int, Split]) -> None:
        """Advance to the next level. `splits` is keyed by node index; other nodes are leaves."""
        is_binary = self._settings.branching == "binary"
        split_kinds = [
            get_split_kind(attribute, is_binary=is_binary) for attribute in self._attributes
        ]
        missing_codes = [attribute.missing_code for attribute in self._attributes]
        encoded_splits = np.array(
            [
                (
                    node,
                    index,
                    split_kinds[index],
                    pivot or 0,
                    missing_codes[index],
                    default,
                    branches,
                )
                for node, (index, branches, default, pivot) in splits.items()
            ],
            np.int64,
        ).reshape(-1, 7)
        child_count = encoded_splits[:, -1].sum()
        check_node_count(child_count * self.class_counts.shape[1] // _COUNTS_PER_NODE_SIZE)
        self._buffers.reverse()
        child_rows = self._buffers[0]._replace(offsets=np.zeros(child_count + 1, np.int64))
        self.class_counts = np.zeros((child_count, self.class_counts.shape[1]), np.int64)
        partition_rows(self._rows, encoded_splits, child_rows, self.class_counts)
        self._rows = child_rows


class LocalSplitter(PartitionedRows):
    """Selects each level's splits from class counts, which take one pass over the rows."""

    def __init__(self, encoded_rows: NodeRows, schema: FeatureSchema, settings: Settings) -> None:
        super().__init__(encoded_rows, schema, settings)
        self._create_node = cache(Node)  # Most leaves of a large tree are equal.

    def split_level(self, level: Level) -> list[Node]:
        """Split each node that is impure and large enough, if any attribute has a positive gain."""
        class_counts = self.class_counts
        node_sizes = class_counts.sum(axis=1)
        is_impure = class_counts.max(axis=1) < node_sizes
        is_large_enough = node_sizes >= self._settings.min_node
        candidates = np.flatnonzero(is_impure & is_large_enough & level.may_split)
        batches = self._create_batches(candidates)
        batch_splits = map_in_threads(self._find_best_splits, batches, "Choosing splits")
        split_by_node = dict(zip(candidates.tolist(), chain(*batch_splits), strict=True))
        self.apply_splits({node: split for node, split in split_by_node.items() if split})
        empty_nodes = np.flatnonzero(node_sizes == 0)
        labels = pl.Series(class_counts.argmax(axis=1)).scatter(empty_nodes, None)
        counts = zip(*class_counts.T.tolist(), strict=True)
        splits = map(split_by_node.get, range(len(level)))
        return list(map(self._create_node, splits, labels.to_list(), counts, strict=True))

    def _create_batches(self, nodes: Int64Array) -> list[Int64Array]:
        """Divide `nodes` into batches whose counts fit in the CPU cache, enough for all threads."""
        cell_count = len(nodes) * self._bin_offsets[-1] * self.class_counts.shape[1]
        row_spans = split_range(
            self._rows.offsets[-1], min_length=_MIN_ROWS_PER_THREAD, spans_per_thread=2
        )
        batch_count = min(len(nodes), max(cell_count // _COUNTS_PER_BATCH, len(row_spans)))
        return np.array_split(nodes, batch_count) if batch_count else []

    def _find_best_splits(self, nodes: Int64Array) -> list[Split | None]:
        counts = self.count_by_bin(nodes)
        scores = [
            score_attribute(counts, attribute, self._settings, first_bin)
            for attribute, first_bin in zip(
                self._attributes, self._bin_offsets.tolist(), strict=False
            )
        ]
        return select_best_splits(scores, self._attributes, self._settings)


def encode_weighted_rows(rows: pl.DataFrame, schema: FeatureSchema) -> NodeRows:
    """Encode `rows` as the root's partition. In a large table, merge duplicates into weights."""
    codes, labels = schema.encode(rows)
    if len(labels) < _MIN_ROWS_TO_DEDUPLICATE:
        return NodeRows(
            np.array(codes, order="C"),
            labels,
            np.ones(len(labels), np.int64),
            np.array([0, len(labels)]),
        )
    encoded = pl.DataFrame(codes, orient="row").with_columns(label=labels)
    with open_session("Grouping rows") as duckdb_session:
        weighted_rows = duckdb_session.fetch_frame(
            load_view("trees/deduplicate_rows.duckdb", encoded_rows=create_frame_step(encoded))
        )
    return NodeRows(
        weighted_rows[:, :-2].to_numpy(order="c", writable=True),
        weighted_rows["label"].to_numpy(writable=True),
        weighted_rows["weight"].to_numpy(writable=True),
        np.array([0, weighted_rows.height]),
    )
