"""Hiding by cell suppression: parsimonious downgrading (Chang and Moskowitz 1998).

Nulls in a rule's own rows alone would predict its class as well as the values did. So the rule is
generalized, by adding values of its columns, until its confidence is at most `max_confidence`.
Those columns are set to null in every row of the generalized rule, whatever its class. The plan
that suppresses the fewest cells is applied.
"""

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ppdm_duck.trees.conditions import ClassRule, Mask, intersect_masks
from ppdm_duck.trees.constraints import ConfidenceConstraint
from ppdm_duck.trees.tables import is_missing

RowIndices = NDArray[np.intp]

_MARGIN_PER_ROUND, _MAX_MARGIN = Fraction(1, 20), Fraction(1, 2)


class _SuppressionPlan(NamedTuple):
    """Columns to set to null in some rows. `cost` is the number of non-null cells among them."""

    cost: int
    columns: list[str]
    row_indices: RowIndices


def suppress_rule(
    rows: pl.DataFrame, rule: ClassRule, constraint: ConfidenceConstraint, round_index: int
) -> pl.DataFrame:
    """Set cells of `rows` to null so that `rule` satisfies `constraint`."""
    # Rules that end exactly at max_confidence take many rounds to converge, so later rounds
    # lower the limit toward the class's base rate.
    margin = min(round_index * _MARGIN_PER_ROUND, _MAX_MARGIN)
    column_masks, has_class = rule.match_columns(rows), rule.match_class(rows, constraint.target)
    is_match = intersect_masks(column_masks.values(), rows.height)
    if not constraint.is_exceeded((is_match & has_class).sum(), is_match.sum()):
        return rows
    if margin:
        base_rate, limit = Fraction(int(has_class.sum()), len(has_class)), constraint.max_confidence
        constraint = replace(constraint, max_confidence=limit - margin * (limit - base_rate))
    # A recipient can correct for the original's own nulls, so they count toward lowering the
    # confidence only if no plan exists without them.
    original_nulls = {
        column: is_missing(constraint.original[column]).to_numpy() for column in column_masks
    }
    no_exclusions = dict.fromkeys(column_masks, np.zeros(rows.height, bool))
    plans = _find_plans(rows, column_masks, has_class, constraint, original_nulls)
    plans = plans or _find_plans(rows, column_masks, has_class, constraint, no_exclusions)
    _, columns, row_indices = min(plans, key=lambda plan: plan.cost)
    return rows.with_columns(
        rows[column].rename("").scatter(row_indices, None).rename(column) for column in columns
    )


def _find_plans(
    rows: pl.DataFrame,
    column_masks: dict[str, Mask],
    has_class: Mask,
    constraint: ConfidenceConstraint,
    excluded_rows: dict[str, Mask],
) -> list[_SuppressionPlan]:
    """Return candidate plans, each of which generalizes the condition on one column minimally.

    After each pass, the search greedily drops the rule's condition on one more column. Later plans
    suppress the dropped columns too.
    """

    def count_cells(columns: list[str], indices: RowIndices) -> int:
        return sum(len(indices) - rows[column][indices].null_count() for column in columns)

    mismatch_counts = np.asarray(
        np.sum([~mask for mask in column_masks.values()], axis=0, dtype=np.uint16)
    )
    dropped_columns: list[str] = []
    plans: list[_SuppressionPlan] = []
    while remaining_columns := [name for name in column_masks if name not in dropped_columns]:
        near_matches, confidence_without = np.flatnonzero(mismatch_counts <= 1), {}
        for column in remaining_columns:
            # The rows that match the conditions on all the other remaining columns.
            mask = column_masks[column]
            candidates = near_matches[mismatch_counts[near_matches] == ~mask[near_matches]]
            cells, is_hit = rows[column][candidates], has_class[candidates]
            confidence_without[column], columns = is_hit.mean(), [*dropped_columns, column]
            is_included = mask[candidates] | is_missing(cells).to_numpy()
            is_excluded = excluded_rows[column][candidates]
            for selection in _generalize_cells(cells, is_included, is_excluded, is_hit, constraint):
                indices = candidates[selection]
                plans.append(_SuppressionPlan(count_cells(columns, indices), columns, indices))
        dropped_columns.append(min(remaining_columns, key=confidence_without.__getitem__))
        mismatch_counts -= ~column_masks[dropped_columns[-1]]
        if plans:
            lower_bound = count_cells(dropped_columns, np.flatnonzero(mismatch_counts == 0))
            if lower_bound >= min(plan.cost for plan in plans):
                break  # No later plan can be cheaper.
    return plans


def _generalize_cells(
    cells: pl.Series,
    is_included: Mask,
    is_excluded: Mask,
    has_class: Mask,
    constraint: ConfidenceConstraint,
) -> Iterator[Mask]:
    """Yield masks that add the rows of further values to `is_included` until `constraint` holds.

    It must hold both with and without the rows in `is_excluded`.
    """
    base_counts = {
        (has_class[mask].sum(), mask.sum()) for mask in (is_included, is_included & ~is_excluded)
    }

    def is_exceeded(added_hits: float, added_rows: float) -> bool:
        return any(
            constraint.is_exceeded(hit_count + added_hits, row_count + added_rows)
            for hit_count, row_count in base_counts
        )

    if not is_exceeded(0, 0):  # The nulls from earlier edits are sufficient.
        yield is_included
        return
    ranks = cells.rename("").rank("dense").fill_null(0).to_numpy().astype(np.int64)
    row_counts = np.bincount(ranks[~is_included])
    hit_counts = np.bincount(ranks[~is_included], has_class[~is_included])
    values = np.flatnonzero(row_counts)
    if cells.dtype.is_numeric() and cells.name not in constraint.categorical:
        is_below = values < ranks[is_included].max()
        downward, upward = values[is_below][::-1], values[~is_below]
        orders = [np.append(downward, upward), np.append(upward, downward)]
    else:
        by_confidence = values[np.argsort(hit_counts[values] / row_counts[values], kind="stable")]
        suffices_alone = [not is_exceeded(hit_counts[value], row_counts[value]) for value in values]
        sufficient = np.compress(suffices_alone, values)
        orders = [by_confidence, sufficient[np.argsort(row_counts[sufficient], kind="stable")]]
    for order in orders:
        running_totals = zip(
            hit_counts[order].cumsum().tolist(), row_counts[order].cumsum().tolist(), strict=True
        )
        for value_count, totals in enumerate(running_totals, start=1):
            if not is_exceeded(*totals):
                yield is_included | np.isin(ranks, order[:value_count])
                break
