"""Patterns across the lines of a basket in one column, which a deletion would break."""

from typing import NamedTuple

import numpy as np

from ppdm_duck.side_channels import fitting
from ppdm_duck.side_channels.column_values import MIN_AGREEMENT, MIN_CASE_COUNT
from ppdm_duck.side_channels.relations import compute_tolerances
from ppdm_duck.side_channels.samples import Floats, Mask, Sample, Term, count_distinct, find_mode
from ppdm_duck.side_channels.term_search import TermSearch

_MIN_POSITION_FRACTION = 0.95


class Filler(NamedTuple):
    """The value on the other lines, where one line (the carrier) has a basket-level value."""

    text_hash: int = 0  # Blanks, whose hash is 0, are always fillers too.

    def find_carriers(self, sample: Sample, column: int) -> Mask:
        """Return whether each row carries a value."""
        return ~np.isin(sample.hashes[:, column], [0, self.text_hash])


def find_filler(sample: Sample, column: int) -> Filler | None:
    """Return the column's filler, if only one line of a basket carries its value."""
    if _has_single_carriers(sample, column, Filler()):
        return Filler()
    hashes, is_zero = sample.hashes[:, column], sample.numbers[:, column] == 0
    filler = Filler(int(find_mode(hashes[is_zero] if is_zero.any() else hashes)))
    is_carrier = filler.find_carriers(sample, column)
    is_varied = is_zero.any() or count_distinct(hashes[is_carrier]) > 1
    return filler if is_varied and _has_single_carriers(sample, column, filler) else None


def has_constant_sum(sample: Sample, column: int) -> bool:
    """Test whether the column adds up to the same number in every basket, as shares do."""
    values = sample.numbers[:, column]
    is_case = sample.sum_by_basket(np.nan_to_num(values) != 0) > 1
    if is_case.sum() < MIN_CASE_COUNT:
        return False
    sums, row_counts = sample.sum_by_basket(values)[is_case], sample.row_counts[is_case]
    magnitudes = sample.sum_by_basket(np.abs(values))[is_case]
    tolerances = np.minimum(0.005 * row_counts, 0.02 * magnitudes) + 1e-6 * magnitudes
    holds = np.abs(sums - np.median(sums)) <= tolerances
    # Equal baskets have equal sums in any column, so other sizes or many values must agree too.
    is_atypical = row_counts != find_mode(row_counts)
    has_other_sizes = holds[is_atypical].sum() >= max(MIN_AGREEMENT * is_atypical.sum(), 5)
    is_spread = np.nanstd(values) > 10 * np.median(tolerances)
    has_many_values = is_spread and count_distinct(values[~np.isnan(values)]) >= 2 * MIN_CASE_COUNT
    return bool(holds.mean() >= MIN_AGREEMENT and (has_other_sizes or has_many_values))


def find_running_term(sample: Sample, column: int, row_search: TermSearch) -> Term | None:
    """Return the term by a multiple of which the column grows from line to line, if any.

    `row_search` is over `sample.split_rows(...)`. Rows may be in any order if the column rises.
    """
    values, row_count = sample.numbers[:, column], len(row_search.sample.baskets)
    for order in (np.arange(len(values)), np.lexsort((values, sample.baskets))):
        previous = np.empty_like(values)
        previous[order] = np.roll(values[order], 1)
        previous[order[sample.starts]] = np.nan
        increments = np.where((previous != 0) & (previous != values), values - previous, np.nan)
        increments = increments[:row_count]
        rows = ~np.isnan(increments)
        if rows.sum() < MIN_CASE_COUNT:
            continue
        tolerances = compute_tolerances(values[:row_count][rows], np.full(rows.sum(), 2.0))
        for each in row_search.rank_line_terms(increments, column)[:4]:
            if each.correlation >= 0.5 and _is_proportional(
                each.values[rows], increments[rows], tolerances
            ):
                return each.term
    return None


def _is_proportional(feature: Floats, target: Floats, tolerances: Floats) -> bool:
    lines = fitting.fit_planes(feature[:, None], target, tolerances)
    lines = [line for line in lines if abs(line[1]) <= np.median(tolerances)]
    holds = fitting.match_planes(lines, feature[:, None], target, tolerances)
    is_selective = 10 * len(lines) * np.median(tolerances) < np.ptp(target)
    has_variety = count_distinct(target[holds]) >= 3 * len(lines)
    return bool(holds.mean() >= MIN_AGREEMENT and is_selective and has_variety)


def _belongs_to_items(sample: Sample, is_carrier: Mask) -> bool:
    """Test whether some items always carry the value, like a deposit, which goes with the item."""
    _, items, line_counts = np.unique(sample.items, return_inverse=True, return_counts=True)
    always_carries = np.bincount(items, is_carrier) >= np.maximum(MIN_AGREEMENT * line_counts, 2)
    return bool(always_carries[items[is_carrier]].mean() >= MIN_AGREEMENT)


def _varies_within_items(sample: Sample, column: int, is_carrier: Mask) -> bool:
    pairs = np.column_stack([sample.items, sample.hashes[:, column]])[is_carrier]
    return count_distinct(pairs) >= count_distinct(pairs[:, 0]) + MIN_CASE_COUNT


def _has_single_carriers(sample: Sample, column: int, filler: Filler) -> bool:
    is_carrier = filler.find_carriers(sample, column)
    carrier_counts = sample.sum_by_basket(is_carrier)
    is_multirow = sample.row_counts > 1
    is_filled, is_single = is_multirow & (carrier_counts > 0), is_multirow & (carrier_counts == 1)
    if is_single.sum() < MIN_CASE_COUNT:
        return False
    is_required = is_single.sum() >= MIN_AGREEMENT * is_multirow.sum()
    if is_required and (not filler.text_hash or _varies_within_items(sample, column, is_carrier)):
        return True
    if _belongs_to_items(sample, is_carrier):
        return False
    ends = (sample.starts, sample.starts + sample.row_counts - 1)
    count_at_end = max((is_carrier[indices] & is_single).sum() for indices in ends)
    return bool(
        is_single.sum() >= _MIN_POSITION_FRACTION * is_multirow.sum()
        or count_at_end >= _MIN_POSITION_FRACTION * is_filled.sum()
    )
