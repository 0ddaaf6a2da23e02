"""The definition of a hidden classification rule, and the search for rules that still leak it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple, SupportsInt

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ppdm_duck.trees.conditions import ClassRule, Condition, Mask
from ppdm_duck.trees.local import grow_tree
from ppdm_duck.trees.schema import cast_to_float, cast_to_string, infer_schema
from ppdm_duck.trees.settings import Settings
from ppdm_duck.trees.tables import is_missing
from ppdm_duck.trees.tree import Tree

# The pruned trees that a recipient might fit, with both treatments of missing values.
RECIPIENT_SETTINGS = [
    Settings(criterion=criterion, branching=branching, missing=missing)  # type: ignore[arg-type]
    for criterion, branching in [("gain", "binary"), ("c4.5", "binary"), ("c4.5", "multiway")]
    for missing in ("skip", "value")
]
_UNPRUNED_SETTINGS = Settings(criterion="gain", branching="binary", min_branch=1, prune=False)
_NUMERIC_SENTINEL, _STRING_SENTINEL = -1e300, "\0"
_TOLERANCE = 1e-12


class CheckResult(NamedTuple):
    """A secret's confidence in one check, and the rules to hide before that check passes."""

    confidence: float
    leaking_rules: list[ClassRule]


@dataclass(frozen=True)
class ConfidenceConstraint:
    """No secret may exceed `max_confidence`, in the release's counts or in a tree fitted to it."""

    original: pl.DataFrame
    target: str
    categorical: Sequence[str]
    secrets: Sequence[ClassRule]
    max_confidence: Fraction

    @cached_property
    def secret_masks(self) -> list[Mask]:
        """For each secret, the original rows that match its conditions."""
        return [secret.match_rows(self.original) for secret in self.secrets]

    def fit_tree(self, rows: pl.DataFrame, settings: Settings | None = None) -> Tree:
        """Fit a tree to the original or to a sanitized table."""
        schema = infer_schema(rows, self.target, categorical=self.categorical)
        return grow_tree(rows, schema, settings or Settings())

    def is_exceeded(self, hit_count: SupportsInt, row_count: SupportsInt) -> bool:
        """Return whether `hit_count / row_count > max_confidence`, in exact arithmetic."""
        limit = self.max_confidence
        return int(hit_count) * limit.denominator > limit.numerator * int(row_count)

    def check_counts(self, sanitized: pl.DataFrame) -> list[CheckResult]:
        """Count each secret among the rows that could match it, per set of null columns."""
        return [self._check_secret_counts(sanitized, secret) for secret in self.secrets]

    def check_trees(
        self, sanitized: pl.DataFrame, *, is_aligned: bool
    ) -> Iterator[list[CheckResult]]:
        """Fit each recipient's tree, and yield its confidence on each secret's original rows.

        If `is_aligned`, `sanitized` has the original's rows in the same order, and each tree also
        classifies their sanitized form. That detects a column that distinguishes a secret's rows
        from other rows with the same nulls.
        """
        schema = infer_schema(sanitized, self.target, categorical=self.categorical)
        test_tables = [self.original, sanitized] if is_aligned else [self.original]
        for settings in RECIPIENT_SETTINGS:
            tree = grow_tree(sanitized, schema, settings)
            yield from (self._check_tree(tree, rows) for rows in test_tables)
        # Imitate most libraries: null is one more category or a low number, and nothing is pruned.
        sentinels = _create_sentinels(self.original.drop(pl.selectors.by_name(self.target)))
        tree = self.fit_tree(_fill_nulls(sanitized, sentinels), _UNPRUNED_SETTINGS)
        yield [
            CheckResult(confidence, [_restore_nulls(rule, sentinels) for rule in rules])
            for confidence, rules in self._check_tree(tree, _fill_nulls(self.original, sentinels))
        ]

    def _check_tree(self, tree: Tree, rows: pl.DataFrame) -> list[CheckResult]:
        class_counts = np.array([node.counts for node in tree.nodes])
        node_sizes, leaves = class_counts.sum(axis=1), tree.route_rows(rows)
        row_nodes = np.where(node_sizes[leaves] > 0, leaves, tree.parents[leaves])
        classes = pl.DataFrame({self.target: tree.schema.classes})
        results = []
        for secret, is_match in zip(self.secrets, self.secret_masks, strict=True):
            hit_counts = class_counts[:, secret.match_class(classes, self.target)].sum(axis=1)
            confidences = hit_counts / np.maximum(node_sizes, 1)
            leaking_rules = [
                tree.build_rule(node)._replace(label=secret.label)
                for node in self._find_leaking_nodes(confidences, row_nodes, is_match)
            ]
            mean_confidence = float(confidences[row_nodes[is_match]].mean())
            results.append(CheckResult(mean_confidence, leaking_rules))
        return results

    def _check_secret_counts(self, sanitized: pl.DataFrame, secret: ClassRule) -> CheckResult:
        column_masks = secret.match_columns(sanitized)
        nulls = np.stack([is_missing(sanitized[name]).to_numpy() for name in column_masks], axis=1)
        could_match = (nulls | np.stack(list(column_masks.values()), axis=1)).all(axis=1)
        null_patterns, groups = np.unique(nulls[could_match], axis=0, return_inverse=True)
        row_counts = np.bincount(groups)
        hit_counts = np.bincount(groups, secret.match_class(sanitized, self.target)[could_match])
        leaking_rules = []
        for pattern, hit_count, row_count in zip(
            null_patterns, hit_counts, row_counts, strict=True
        ):
            if self.is_exceeded(hit_count, row_count):
                is_null = dict(zip(column_masks, pattern, strict=True))
                conditions = (
                    Condition(condition.column, "=", (), matches_missing=True)
                    if is_null[condition.column]
                    else condition._replace(matches_missing=False)
                    for condition in secret.conditions
                )
                leaking_rules.append(ClassRule(tuple(conditions), secret.label))
        return CheckResult(float(max(hit_counts / row_counts, default=0)), leaking_rules)

    def _find_leaking_nodes(
        self, confidences: NDArray[np.float64], row_nodes: NDArray[np.int64], is_match: Mask
    ) -> NDArray[np.int64]:
        """Return the nodes whose rules must be hidden.

        Args:
            confidences: For each node, the fraction of its rows that have the secret's class.
            row_nodes: For each row, the node that it reaches.
            is_match: For each row, whether it matches the secret's conditions.
        """
        match_counts = np.bincount(row_nodes[is_match], minlength=len(confidences))
        excess = match_counts / match_counts.sum() * (confidences - float(self.max_confidence))
        ranked = np.argsort(-excess, kind="stable")[: (excess > _TOLERANCE).sum()]
        # Take the nodes with the largest excess, until the rest would pass.
        is_required = np.cumsum(excess[ranked]) - excess[ranked] < excess.sum() - _TOLERANCE
        # A rule whose rows have a Jaccard similarity of 1/2 with the secret's restates the secret.
        node_sizes = np.bincount(row_nodes, minlength=len(confidences))
        union_sizes = node_sizes + match_counts.sum() - match_counts
        is_equivalent = (2 * match_counts >= union_sizes)[ranked]
        return np.compress(is_required | is_equivalent, ranked)


def _create_sentinels(rows: pl.DataFrame) -> pl.DataFrame:
    """Return one row with a value for each column that sorts before all its real values."""
    return pl.DataFrame(
        {
            column.name: [_NUMERIC_SENTINEL if column.dtype.is_numeric() else _STRING_SENTINEL]
            for column in rows
        }
    )


def _fill_nulls(rows: pl.DataFrame, sentinels: pl.DataFrame) -> pl.DataFrame:
    return rows.with_columns(
        (cast_to_float if column.dtype.is_numeric() else cast_to_string)(column.name).fill_null(
            column[0]
        )
        for column in sentinels
    )


def _restore_nulls(rule: ClassRule, sentinels: pl.DataFrame) -> ClassRule:
    """Make each condition of `rule` match null if it matches the sentinel."""
    conditions = (
        condition._replace(matches_missing=bool(condition.match_rows(sentinels)[0]))
        for condition in rule.conditions
    )
    return ClassRule(tuple(conditions), rule.label)
