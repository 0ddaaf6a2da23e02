"""Natwichai's reconstruction: synthetic rows, labeled by a tree of the non-sensitive rules."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ppdm_duck.trees.conditions import ClassRule, Mask
from ppdm_duck.trees.constraints import ConfidenceConstraint
from ppdm_duck.trees.grower import Level, Node, Split, Splitter, grow_nodes
from ppdm_duck.trees.schema import Codes
from ppdm_duck.trees.scoring import create_split, score_attribute
from ppdm_duck.trees.settings import MAX_DEPTH, Settings
from ppdm_duck.trees.tables import is_missing
from ppdm_duck.trees.tree import Tree

_MULTIWAY_SETTINGS = Settings(criterion="gain", branching="multiway", min_branch=1)


def reconstruct_rows(
    constraint: ConfidenceConstraint,
    tree: Tree,
    non_sensitive_leaves: Sequence[int],
    *,
    split_by_gain: bool,
    rng: np.random.Generator,
) -> pl.DataFrame:
    """Generate as many rows as the original has, drawing each column's values uniformly."""
    original, schema = constraint.original, tree.schema
    rows = pl.DataFrame({name: _draw_uniformly(original[name], rng) for name in original.columns})
    row_leaves = tree.route_rows(rows)
    labels = np.array([node.label for node in tree.nodes])[row_leaves]
    # A row that matches a non-sensitive rule gets that rule's class from any tree of the rules,
    # so only the unmatched rows need the new tree.
    is_unmatched = ~np.isin(row_leaves, non_sensitive_leaves)
    unmatched_rows = rows.filter(is_unmatched)
    gains = _compute_gains(original, tree) if split_by_gain else None
    splitter = _RuleSplitter(tree, non_sensitive_leaves, schema.encode(unmatched_rows)[0], gains)
    rule_tree = Tree(schema, tuple(grow_nodes(splitter, max_depth=MAX_DEPTH)))
    node_labels = np.array([node.label or 0 for node in rule_tree.nodes])
    labels[is_unmatched] = node_labels[rule_tree.route_rows(unmatched_rows)]
    classes = original[constraint.target].rename("").unique().sort()
    return rows.with_columns(classes.gather(labels).rename(constraint.target))


def relabel_rule(
    rows: pl.DataFrame, rule: ClassRule, constraint: ConfidenceConstraint, round_index: int
) -> pl.DataFrame:
    """Assign the most frequent other class to the rows that support `rule`."""
    original, target = constraint.original, constraint.target
    other_labels = original[target].rename("").filter(~rule.match_class(original, target))
    supporting_rows = np.flatnonzero(rule.match_rows(rows) & rule.match_class(rows, target))
    labels = rows[target].rename("").scatter(supporting_rows, other_labels.mode().sort()[0])
    return rows.with_columns(labels.rename(target))


class _Region(NamedTuple):
    """A node's rows, the rules that overlap it, and the codes of each attribute that reach it."""

    row_indices: NDArray[np.int64]
    rule_indices: NDArray[np.int64]
    code_masks: list[Mask]


class _RuleSplitter(Splitter):
    """Splits a node until the rules that overlap it agree on the class.

    RDTCA splits on the attribute that the most rules test. RGDTCA, selected by passing `gains`,
    splits on the tested attribute with the highest gain in the original.
    """

    def __init__(
        self, tree: Tree, leaves: Sequence[int], codes: Codes, gains: Sequence[float] | None
    ) -> None:
        self._attributes, self._codes, self._gains = tree.schema.attributes, codes, gains
        self._labels = np.array([tree.nodes[leaf].label for leaf in leaves], np.int64)
        # Indexed as [attribute][rule, code].
        self._allowed_codes = [
            np.ones((len(leaves), attribute.missing_code), bool) for attribute in self._attributes
        ]
        for rule_index, leaf in enumerate(leaves):
            for attribute_index, is_allowed in tree.trace_path(leaf).items():
                assert isinstance(attribute_index, int)
                self._allowed_codes[attribute_index][rule_index] = is_allowed[:-1]
        all_codes = [np.ones(attribute.missing_code, bool) for attribute in self._attributes]
        self._regions = [_Region(np.arange(len(codes)), np.arange(len(leaves)), all_codes)]

    def split_level(self, level: Level) -> list[Node]:
        nodes, child_regions = [], []
        for region in self._regions:
            votes = np.bincount(self._labels[region.rule_indices])
            can_split = level.may_split and len(region.row_indices) and np.count_nonzero(votes) > 1
            split = self._select_split(region) if can_split else None
            nodes.append(Node(split, int(votes.argmax()) if len(votes) else None))
            child_regions += self._partition_region(region, split) if split else []
        self._regions = child_regions
        return nodes

    def _select_split(self, region: _Region) -> Split:
        allowed_codes = [
            is_allowed[region.rule_indices][:, code_mask]
            for is_allowed, code_mask in zip(self._allowed_codes, region.code_masks, strict=True)
        ]
        test_counts = np.array([(~is_allowed).any(axis=1).sum() for is_allowed in allowed_codes])
        scores = test_counts if self._gains is None else np.where(test_counts, self._gains, -1)
        attribute_index = int(scores.argmax())
        boundary_counts = np.diff(allowed_codes[attribute_index], axis=1).sum(axis=0)
        pivot = int(np.flatnonzero(region.code_masks[attribute_index])[boundary_counts.argmax()])
        return create_split(self._attributes, attribute_index, _MULTIWAY_SETTINGS, pivot=pivot)

    def _partition_region(self, region: _Region, split: Split) -> list[_Region]:
        attribute_index, children = split.attribute, []
        branch_by_code = split.map_codes_to_branches(self._attributes[attribute_index])
        row_branches = branch_by_code[self._codes[region.row_indices, attribute_index]]
        allowed_codes = self._allowed_codes[attribute_index][region.rule_indices]
        for branch in range(split.branches):
            code_masks = list(region.code_masks)
            code_mask = code_masks[attribute_index] & (branch_by_code[:-1] == branch)
            code_masks[attribute_index] = code_mask
            row_indices = region.row_indices[row_branches == branch]
            rule_indices = region.rule_indices[allowed_codes[:, code_mask].any(axis=1)]
            children.append(_Region(row_indices, rule_indices, code_masks))
        return children


def _draw_uniformly(column: pl.Series, rng: np.random.Generator) -> pl.Series:
    cells = column.rename("")
    values = cells.filter(~is_missing(cells)).unique().sort()
    return values.gather(rng.integers(len(values), size=len(cells))) if len(values) else cells


def _compute_gains(original: pl.DataFrame, tree: Tree) -> list[float]:
    """Return each attribute's information gain on the whole of `original`."""
    codes, labels = tree.schema.encode(original)
    gains = []
    for attribute, column in zip(tree.schema.attributes, codes.T, strict=True):
        counts = np.zeros((1, attribute.missing_code + 1, len(tree.schema.classes)))
        np.add.at(counts[0], (column, labels), 1)
        gains.append(float(score_attribute(counts, attribute, _MULTIWAY_SETTINGS).gain[0]))
    return gains
