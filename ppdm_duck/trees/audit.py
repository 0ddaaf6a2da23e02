"""The audit of a release: the secrets' confidences, and the side effects on a fitted tree."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ppdm_duck.formatting import Report, TextTable
from ppdm_duck.results import BaseAudit
from ppdm_duck.trees.constraints import ConfidenceConstraint
from ppdm_duck.trees.tree import Tree


@dataclass(frozen=True, repr=False)
class Audit(BaseAudit):
    """A comparison of the trees that `fit` grows on the original and on the release.

    It names the secrets, so keep it private.

    Attributes:
        secrets: Each `secret`, its confidence `before`, and the highest confidence that is
            `counted` in the release or `learned` from it.
        max_confidence: The limit that every secret satisfies.
        lost: The non-sensitive rules for most of whose rows the release's tree predicts another
            class.
        ghosts: The rules of the release's tree that are wrong on most of their original rows.
        accuracy_before: The original tree's accuracy on the original rows that match no secret.
        accuracy_after: The accuracy of the release's tree on the same rows.
        blanks: The number of cells that were set to null.

    Example:
        >>> import polars as pl
        >>> import ppdm_duck as ppdm
        >>> table = pl.DataFrame({"zone": list("abcd") * 5, "loan": ["no", *["yes"] * 3] * 5})
        >>> release = ppdm.trees.hide(table, "zone = a => no", target="loan", max_confidence=0.5)
        >>> release.audit.secrets.select("before", "counted").rows()
        [(1.0, 0.5)]
    """

    secrets: pl.DataFrame
    max_confidence: float
    lost: pl.DataFrame
    ghosts: pl.DataFrame
    accuracy_before: float
    accuracy_after: float
    blanks: int

    @property
    def passed(self) -> bool:
        """Always true, since `hide` raises `RecountError` instead of returning a failed audit."""
        return True

    @property
    def accuracy_kept(self) -> float:
        """`accuracy_after` as a fraction of `accuracy_before`."""
        return self.accuracy_after / self.accuracy_before if self.accuracy_before else 1.0

    def build_report(self) -> Report:
        rows = [
            [rule, *(f"{confidence:.1%}" for confidence in confidences)]
            for rule, *confidences in self.secrets.rows()
        ]
        return Report(
            self.passed,
            f"Every secret is at or under a confidence of {self.max_confidence:.1%}.",
            [
                TextTable(["Secret", "Before", "Counted", "Learned"], rows),
                f"Blanked values: {self.blanks:,}. Lost rules: {self.lost.height:,}. "
                f"Ghost rules: {self.ghosts.height:,}.",
                f"Accuracy on the other rows: {self.accuracy_before:.1%} before, "
                f"{self.accuracy_after:.1%} after.",
            ],
        )


def find_non_sensitive_leaves(constraint: ConfidenceConstraint, tree: Tree) -> list[int]:
    """Return all leaves except those that predict a secret's class mostly for its own rows."""
    row_leaves = tree.route_rows(constraint.original)
    predictions = tree.get_classes(row_leaves).to_frame("class")
    is_sensitive = np.zeros(len(row_leaves), bool)
    for secret, is_match in zip(constraint.secrets, constraint.secret_masks, strict=True):
        is_sensitive |= is_match & secret.match_class(predictions, "class")
    sensitive_fractions = _average_by_node(tree, row_leaves, is_sensitive)
    return [leaf for leaf in tree.list_leaves() if sensitive_fractions[leaf] <= 0.5]


def build_audit(
    constraint: ConfidenceConstraint,
    original_tree: Tree,
    sanitized: pl.DataFrame,
    counted_confidences: Sequence[float],
    learned_confidences: Sequence[float],
) -> Audit:
    """Return the audit of `sanitized`, which must already satisfy `constraint`."""
    original, target = constraint.original, constraint.target
    new_tree = constraint.fit_tree(sanitized)
    old_leaves, new_leaves = original_tree.route_rows(original), new_tree.route_rows(original)
    old_classes = original_tree.get_classes(old_leaves)
    new_classes = new_tree.get_classes(new_leaves)
    true_classes = original[target].rename("").cast(old_classes.dtype)
    was_correct = (old_classes == true_classes).to_numpy()
    is_correct = (new_classes == true_classes).to_numpy()
    is_changed = (old_classes != new_classes).to_numpy()
    changed_fractions = _average_by_node(original_tree, old_leaves, is_changed)
    lost_leaves = [
        leaf
        for leaf in find_non_sensitive_leaves(constraint, original_tree)
        if changed_fractions[leaf] > 0.5
    ]
    is_ghost = _average_by_node(new_tree, new_leaves, ~is_correct) > 0.5
    is_non_sensitive = ~np.any(constraint.secret_masks, axis=0)
    non_sensitive_count = max(1, int(is_non_sensitive.sum()))
    secrets = {
        "secret": list(map(str, constraint.secrets)),
        "before": [
            secret.match_class(original, target)[is_match].mean()
            for secret, is_match in zip(constraint.secrets, constraint.secret_masks, strict=True)
        ],
        "counted": counted_confidences,
        "learned": learned_confidences,
    }
    return Audit(
        pl.DataFrame(secrets),
        float(constraint.max_confidence),
        lost=original_tree.rules().filter(np.isin(original_tree.list_leaves(), lost_leaves)),
        ghosts=new_tree.rules().filter(is_ghost[new_tree.list_leaves()]),
        accuracy_before=int(was_correct[is_non_sensitive].sum()) / non_sensitive_count,
        accuracy_after=int(is_correct[is_non_sensitive].sum()) / non_sensitive_count,
        blanks=max(0, sum(sanitized.null_count().row(0)) - sum(original.null_count().row(0))),
    )


def _average_by_node(
    tree: Tree, row_leaves: NDArray[np.int64], row_flags: NDArray[np.bool_]
) -> NDArray[Any]:
    """Return, for each node, the mean of `row_flags` over the rows that end there."""
    row_counts = np.bincount(row_leaves, minlength=len(tree.nodes))
    return np.bincount(row_leaves, row_flags, len(tree.nodes)) / np.maximum(row_counts, 1)
