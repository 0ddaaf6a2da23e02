"""Selects splits from class counts. The functions are pure, so the counts may have any source."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ppdm_duck.kernels import decision_tree
from ppdm_duck.kernels.decision_tree import SCORE_TOLERANCE, SplitCriterion, SplitScores
from ppdm_duck.trees.grower import Split
from ppdm_duck.trees.schema import Attribute
from ppdm_duck.trees.settings import Settings


def score_attribute(
    counts: ArrayLike, attribute: Attribute, settings: Settings, first_bin: int = 0
) -> SplitScores:
    """Score each node's best split on `attribute`, from `counts[node, first_bin + code, class]`.

    Counts may be fractional. The last code, `attribute.missing_code`, counts the missing values.
    """
    count_array = np.ascontiguousarray(counts, np.float64)
    if count_array.ndim != 3 or count_array.shape[1] <= first_bin + attribute.missing_code:
        raise ValueError(
            f"counts needs a bin for each code, including missing; got shape {count_array.shape}."
        )
    kind = get_split_kind(attribute, is_binary=settings.branching == "binary")
    criterion = SplitCriterion(
        kind,
        float(settings.min_branch),
        has_missing_branch=settings.missing == "value",
        uses_gain_ratio=settings.criterion == "gain_ratio",
        penalizes_thresholds=settings.criterion == "c4.5" and kind == decision_tree.THRESHOLD,
    )
    gain, gain_ratio = np.zeros((2, len(count_array)))
    best = SplitScores(gain, gain_ratio, *np.zeros((3, len(count_array)), np.int64))
    decision_tree.score_splits(
        count_array, first_bin, first_bin + attribute.missing_code, criterion, best
    )
    if attribute.cuts and not attribute.is_public:
        # Among cuts that give the same partition, C4.5 takes the last one up to the gap's midpoint.
        cuts = np.array(attribute.cuts)
        midpoints = cuts[best.pivot] / 2 + cuts[np.minimum(best.next_slot, len(cuts) - 1)] / 2
        best.pivot[:] = np.maximum(
            best.pivot, np.minimum(np.searchsorted(cuts, midpoints, "right"), best.next_slot) - 1
        )
    return best


def select_best_splits(
    scores: Sequence[SplitScores], attributes: Sequence[Attribute], settings: Settings
) -> list[Split | None]:
    """Return each node's best split over all attributes, or None if none has a positive gain."""
    gain, gain_ratio, pivot, _, largest_branch = (
        np.array(field) for field in zip(*scores, strict=True)
    )
    is_eligible = gain > SCORE_TOLERANCE
    if settings.criterion == "c4.5":
        # Without this filter, a split that isolates a few rows would win on its gain ratio.
        mean_gain = (gain * is_eligible).sum(axis=0) / np.maximum(is_eligible.sum(axis=0), 1)
        is_eligible &= gain >= mean_gain - SCORE_TOLERANCE
    merits = np.where(is_eligible, gain if settings.criterion == "gain" else gain_ratio, -1)
    best_attributes = (merits >= merits.max(axis=0) - SCORE_TOLERANCE).argmax(axis=0)
    best_indices = best_attributes, np.arange(len(best_attributes))
    pivots, branches = pivot[best_indices].tolist(), largest_branch[best_indices].tolist()
    split_keys = list(
        zip(
            np.where(is_eligible[best_indices], best_attributes, -1).tolist(),
            pivots,
            branches,
            strict=True,
        )
    )
    splits_by_key = {
        (attribute_index, split_pivot, branch): create_split(
            attributes, attribute_index, settings, pivot=split_pivot, largest_branch=branch
        )
        for attribute_index, split_pivot, branch in set(split_keys)
        if attribute_index >= 0
    }
    return list(map(splits_by_key.get, split_keys))


def create_split(
    attributes: Sequence[Attribute],
    attribute_index: int,
    settings: Settings,
    *,
    pivot: int,
    largest_branch: int = 0,
) -> Split:
    """Create a split. Missing values follow `largest_branch`, unless they have their own branch."""
    attribute = attributes[attribute_index]
    has_pivot = attribute.values is None or settings.branching == "binary"
    branch_count, split_pivot = (2, pivot) if has_pivot else (attribute.missing_code, None)
    if settings.missing == "value":
        return Split(attribute_index, branch_count + 1, branch_count, split_pivot)
    return Split(attribute_index, branch_count, largest_branch, split_pivot)


def get_split_kind(attribute: Attribute, *, is_binary: bool) -> int:
    """Return the kernels' constant for the way that `attribute` is split."""
    if attribute.values is None:
        return decision_tree.THRESHOLD
    return decision_tree.ONE_VS_REST if is_binary else decision_tree.MULTIWAY
