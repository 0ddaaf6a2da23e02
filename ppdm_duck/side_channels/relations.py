"""Relations between a basket-level column and the basket's lines, which a deletion would break.

Coefficients are fitted, not assumed. A fitted relation counts only if it holds in the sample and
fails there once a random line is deleted from each basket.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ppdm_duck.side_channels import fitting
from ppdm_duck.side_channels.column_values import MIN_AGREEMENT, MIN_CASE_COUNT
from ppdm_duck.side_channels.samples import (
    LINE_COUNT,
    Floats,
    Mask,
    Sample,
    Term,
    count_distinct,
    find_mode,
)
from ppdm_duck.side_channels.term_search import Candidate, TermSearch

_MIN_CORRELATION = 0.3
# The number of alternatives that are tried for a second, a third and a fourth term.
_ADJUSTMENT_WIDTHS = (2, 1, 1)
_MIN_MIXTURE_FRACTION = 0.6
_MIN_FORMULA_FRACTION = 0.99
_BASKETS_PER_NOISY_TERM = 15
_MAX_LEVEL_COUNT = 30


class Formula(NamedTuple):
    """A column equals `round(slope * term + offset, decimals)`."""

    slope: float
    offset: float
    decimals: int


@dataclass(frozen=True)
class Relation:
    """A column follows `terms`, or changes where the first of them crosses a threshold."""

    terms: tuple[Term, ...]
    formula: Formula | None = None  # if `recompute` can restore the relation
    thresholds: tuple[float, ...] = ()
    is_evident: bool = True  # If false, the evidence suffices for `recompute` but not to refuse.

    def detect_changes(self, before: Sample, after: Sample) -> Mask:
        """Return whether the column's expected value differs in each basket."""
        old, new = (
            np.column_stack([sample.evaluate_term(term) for term in self.terms])
            for sample in (before, after)
        )
        if self.thresholds:
            sides = (np.searchsorted(self.thresholds, values[:, 0]) for values in (old, new))
            return np.not_equal(*sides)
        return _find_differing_rows(old, new)


@dataclass(frozen=True)
class Target:
    """A basket-level column of the sample, with NaN where a basket has no value."""

    column: int
    values: Floats
    search: TermSearch
    simulated: Sample  # the sample after `simulate_deletion`

    def find_relation(self) -> Relation | None:
        """Return the most exact relation that the column has with the lines, if any."""
        if not self._is_multiline.any():
            return None
        identity = self._find_identity()
        if identity is not None and identity.is_evident:
            return identity
        models = list(self._list_models())
        fitted = [each for terms in models if (each := self._fit_exactly(terms)) is not None]
        fitted.sort(key=lambda relation: relation.formula is None)
        return next(iter(fitted), None) or self._fit_inexactly(models) or identity

    def find_difference_relation(self, excluded: set[int]) -> Relation | None:
        """Return an exact relation for the column minus a similar one, as for two balances."""
        if self._is_multiline.sum() < MIN_CASE_COUNT:
            return None
        others = self.search.rank_basket_values(self.values, self.column)
        for other in [each for each in others if each.term.columns[0] not in excluded][:1]:
            if other.correlation >= MIN_AGREEMENT:
                difference = replace(self, values=self.values - other.values)
                for candidate in difference._correlated:
                    if relation := self._fit_exactly((candidate.term, other.term)):
                        return relation
        return None

    @cached_property
    def _is_multiline(self) -> Mask:
        return ~np.isnan(self.values) & (self.search.sample.line_counts > 1)

    @cached_property
    def _is_case(self) -> Mask:
        """The baskets to fit. A zero may mean that a tax does not apply, so it is excluded."""
        return np.not_equal(np.nan_to_num(self.values), 0)

    @cached_property
    def _tolerances(self) -> Floats:
        return compute_tolerances(self.values, self.search.sample.line_counts)

    @cached_property
    def _candidates(self) -> list[Candidate]:
        return self.search.rank_line_terms(self.values, self.column)

    @cached_property
    def _without_zeros(self) -> Target:
        if not (self.values == 0).any() or not self._is_case.any():
            return self
        return replace(self, values=np.where(self._is_case, self.values, np.nan))

    @cached_property
    def _correlated(self) -> list[Candidate]:
        """The best two terms of each length that a deletion changes, the shortest first."""
        chance_level = min(3 / np.sqrt((~np.isnan(self.values)).sum()), MIN_AGREEMENT)
        by_length: dict[int, list[Candidate]] = {}
        for each in self._candidates:
            if each.correlation < max(_MIN_CORRELATION, chance_level):
                break
            selected = by_length.setdefault(len(each.term.columns), [])
            if len(selected) < 2 and _find_differing_rows(*self._get_features((each.term,))).any():
                selected.append(each)
        return [each for length in sorted(by_length) for each in by_length[length]]

    def _get_features(self, terms: tuple[Term, ...]) -> tuple[Floats, Floats]:
        """Return the terms' values before and after the simulated deletion."""
        before, after = (
            np.column_stack([sample.evaluate_term(term) for term in terms])
            for sample in (self.search.sample, self.simulated)
        )
        is_constant = [term.aggregate == "value" for term in terms]
        return before, np.where(is_constant, before, after)

    def _find_identity(self) -> Relation | None:
        """Find a sum that the column equals. With nothing to fit, few baskets are enough."""
        sums = [each for each in self._candidates if each.term.aggregate == "sum"]
        sums.sort(key=lambda each: len(each.term.columns))
        rows = self._is_multiline
        values, features = self.values[rows], np.array([each.values[rows] for each in sums])
        matches = np.abs(features - values) <= self._tolerances[rows]
        best = (matches & (values != 0)).sum(axis=1).argmax()
        match_count = (matches[best] & (values != 0)).sum()
        case_count = (~matches[best] | (values != 0)).sum()
        if match_count == 0 or match_count < MIN_AGREEMENT * case_count:
            return None
        # A column that is mostly 2 matches by accident where most baskets have two lines.
        is_responsive = count_distinct(values[matches[best]]) > 1 or match_count == case_count
        decimals = _count_decimals(values[matches[best]], features[best, matches[best]])
        is_evident = bool(is_responsive and match_count >= MIN_CASE_COUNT)
        return Relation((sums[best].term,), Formula(1, 0, decimals), is_evident=is_evident)

    def _list_models(self) -> Iterator[tuple[Term, ...]]:
        """Yield each correlated term, then the best with terms that explain its residuals."""
        rows, correlated = self._is_case, self._without_zeros._correlated
        if (rows & self._is_multiline).sum() < MIN_CASE_COUNT or not correlated:
            return
        yield from ((each.term,) for each in correlated)
        # A third factor can raise the correlation by chance, so the best shorter term also counts.
        ranked = sorted(correlated, key=lambda each: -each.correlation)
        shorter = [each for each in ranked if len(each.term.columns) < 3]
        bases = dict.fromkeys(each.term for each in [*shorter[:2], ranked[0]])
        models: list[tuple[Term, ...]] = [(base,) for base in bases]
        for width in _ADJUSTMENT_WIDTHS[: int(rows.sum()) // MIN_CASE_COUNT]:
            models = [longer for terms in models for longer in self._extend_model(terms, width)]
            yield from models

    def _extend_model(self, terms: tuple[Term, ...], width: int) -> list[tuple[Term, ...]]:
        rows, (features, _) = self._is_case, self._get_features(terms)
        plane = fitting.fit_median_plane(features[rows], self.values[rows])
        residuals = np.where(rows, self.values - fitting.predict_target(plane, features), np.nan)
        if (np.abs(residuals[rows]) <= self._tolerances[rows]).all():
            return []
        ranked = self.search.rank_adjustments(residuals, self.column, terms[0])
        return [(*terms, each.term) for each in ranked if each.term not in terms][:width]

    def _fit_exactly(self, terms: tuple[Term, ...]) -> Relation | None:
        """Fit one plane, or several, as for a tax rate per country or conditional shipping."""
        rows = self._is_case
        before, after = (features[rows] for features in self._get_features(terms))
        values, tolerances = self.values[rows], self._tolerances[rows]
        is_changed = _find_differing_rows(before, after)
        if is_changed.sum() < MIN_CASE_COUNT:
            return None
        planes = fitting.fit_planes(before, values, tolerances)
        # Several planes can cover any small integers.
        is_mixture = len(planes) > 1 and _get_resolution(values) > 0
        planes = planes if is_mixture else planes[:1]
        holds = fitting.match_planes(planes, before, values, tolerances)
        still_holds = fitting.match_planes(planes, after, values, tolerances) & holds
        min_fraction = _MIN_MIXTURE_FRACTION if is_mixture else MIN_AGREEMENT
        is_atypical = values != find_mode(values)
        if not (
            holds[is_changed].mean() >= min_fraction
            and 4 * still_holds[is_changed].sum() <= holds[is_changed].sum()
            and holds[is_atypical].sum() >= max(min_fraction * is_atypical.sum(), 2)
        ):
            return None
        # Any two clusters lie on a line, so they show only a count with an offset.
        is_count = terms == (LINE_COUNT,) and np.isclose(planes[0][0], 1)
        if count_distinct(before[holds]) < len(terms) + 2 and not is_count:
            return None
        return Relation(terms, self._build_formula(terms, planes[0]))

    def _build_formula(self, terms: tuple[Term, ...], line: Floats) -> Formula | None:
        if len(terms) > 1 or terms[0].aggregate != "sum":
            return None
        rows = ~np.isnan(self.values)
        features = self._get_features(terms)[0][rows]
        values, tolerances = self.values[rows], self._tolerances[rows]
        line = fitting.shorten_line(line, features[:, 0], values, tolerances)
        if (
            fitting.match_planes([line], features, values, tolerances).mean()
            < _MIN_FORMULA_FRACTION
        ):
            return None
        decimals = _count_decimals(values, fitting.predict_target(line, features))
        return Formula(float(line[0]), float(line[1]), decimals)

    def _fit_inexactly(self, models: list[tuple[Term, ...]]) -> Relation | None:
        for terms in models:
            if self._is_deletion_above_noise(terms):
                return Relation(terms)
        for candidate in sorted(self._correlated, key=lambda each: -each.correlation):
            if thresholds := self._fit_thresholds(candidate.values):
                return Relation((candidate.term,), thresholds=thresholds)
        return None

    def _is_deletion_above_noise(self, terms: tuple[Term, ...]) -> bool:
        """Test whether most deletions move a basket out of the central 90% of the residuals."""
        rows = self._is_case
        before, after = (features[rows] for features in self._get_features(terms))
        values, is_changed = self.values[rows], _find_differing_rows(before, after)
        if (
            is_changed.sum() < _BASKETS_PER_NOISY_TERM * len(terms)
            or count_distinct(before) < len(terms) + 2
        ):
            return False
        plane = fitting.fit_median_plane(before, values)
        old, new = (values - fitting.predict_target(plane, each) for each in (before, after))
        if 2 * np.ptp(_get_central_range(old)) >= np.ptp(_get_central_range(values)):
            return False
        slack = 1e-6 * np.abs(values)
        for scales in (np.ones(len(values)), np.abs(values)):  # additive and relative noise
            lowest, highest = _get_central_range(old / scales)
            is_outlier = (new < lowest * scales - slack) | (new > highest * scales + slack)
            if is_outlier[is_changed].mean() >= 0.5:
                return True
        return False

    def _fit_thresholds(self, feature: Floats) -> tuple[float, ...]:
        """Find where a column with few levels steps, as shipping that is free over an amount."""
        rows = ~np.isnan(self.values)
        values, feature = self.values[rows], feature[rows]
        levels = np.unique(values)
        if len(levels) > _MAX_LEVEL_COUNT or count_distinct(feature) < MIN_CASE_COUNT:
            return ()
        thresholds = []
        for level in levels[:-1]:
            threshold, error_count = fitting.fit_threshold(feature, values > level)
            minority_count = min((values > level).sum(), (values <= level).sum())
            if minority_count >= MIN_CASE_COUNT and error_count <= 0.05 * minority_count:
                thresholds.append(threshold)
        return tuple(sorted(thresholds))


def compute_tolerances(values: Floats, line_counts: Floats) -> Floats:
    """Return the error of each total if every line is rounded and the total is a 32-bit float."""
    rounding = 0.5 * _get_resolution(values) * np.minimum(line_counts + 0.5, 2 * line_counts**0.5)
    return np.minimum(rounding, 0.02 * np.abs(values)) + 1e-6 * np.abs(values) + 1e-9


def _get_resolution(values: Floats) -> float:
    """Return the rounding unit: small integers are exact counts, and large ones may be cents."""
    known = values[~np.isnan(values)]
    if (known != known.round()).any():
        return 0.01
    return 1 if len(known) and np.median(np.abs(known)) >= 100 else 0


def _count_decimals(values: Floats, predictions: Floats) -> int:
    def is_rounded(numbers: Floats, decimals: int) -> bool:
        return np.allclose(numbers, numbers.round(decimals), rtol=1e-7, atol=1e-9)

    if is_rounded(values, 0) and not is_rounded(predictions, 0):
        return 0
    return 2 if is_rounded(values, 2) else 6


def _get_central_range(values: Floats) -> Floats:
    return np.quantile(values, [0.05, 0.95])


def _find_differing_rows(before: Floats, after: Floats) -> Mask:
    return ~np.isclose(before, after, rtol=1e-12, atol=1e-9).all(axis=1)
