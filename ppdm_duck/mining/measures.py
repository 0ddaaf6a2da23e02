"""Interest measures, each a formula on a rule's three counts and the number of baskets."""

import math
import sys
from collections.abc import Iterable, Sequence
from typing import Any, Literal, get_args

import polars as pl

from ppdm_duck.errors import OptionError
from ppdm_duck.validation import check_choice

Correction = Literal["bonferroni", "holm", "bh", "by", "none"]
Measures = str | Sequence[str]

# Bonferroni is valid for overlapping rules, and a rule's value does not depend on the other rows.
DEFAULT_CORRECTION: Correction = "bonferroni"

COUNT_COLUMNS = ("count", "antecedent_count", "consequent_count")

# The contingency table of a rule. Left is the antecedent, and right is the consequent.
_BOTH, _LEFT, _RIGHT = (pl.col(name).cast(pl.Float64) for name in COUNT_COLUMNS)
_TOTAL = pl.col("ppdm_baskets")
_ONLY_LEFT, _ONLY_RIGHT = _LEFT - _BOTH, _RIGHT - _BOTH
_NEITHER = _TOTAL - _LEFT - _ONLY_RIGHT
_SCALED_LEVERAGE = _BOTH * _TOTAL - _LEFT * _RIGHT
_MARGIN_PRODUCT = _LEFT * _RIGHT * (_TOTAL - _LEFT) * (_TOTAL - _RIGHT)


def compute_ratios(
    count: Any, antecedent_count: Any, consequent_count: Any, basket_count: Any
) -> dict[str, Any]:
    """Return support, confidence and lift, from arrays of counts or from expressions."""
    lift = count * (basket_count * 1.0)
    lift /= antecedent_count
    lift /= consequent_count
    return {"support": count / basket_count, "confidence": count / antecedent_count, "lift": lift}


RATIOS: dict[str, pl.Expr] = compute_ratios(_BOTH, _LEFT, _RIGHT, _TOTAL)
_FORMULAS = {
    "leverage": _SCALED_LEVERAGE / (_TOTAL * _TOTAL),
    "conviction": pl.when(_BOTH > 0, _ONLY_LEFT == 0)
    .then(float("inf"))
    .otherwise(_LEFT * (_TOTAL - _RIGHT) / (_TOTAL * _ONLY_LEFT)),
    "jaccard": _BOTH / (_LEFT + _ONLY_RIGHT),
    "cosine": _BOTH / (_LEFT * _RIGHT).sqrt(),
    "kulczynski": (_BOTH / _LEFT + _BOTH / _RIGHT) / 2,
    "imbalance": (_LEFT - _RIGHT).abs() / (_LEFT + _ONLY_RIGHT),
    "zhang": pl.when(_BOTH > 0, _SCALED_LEVERAGE == 0)
    .then(0.0)
    .otherwise(_SCALED_LEVERAGE / pl.max_horizontal(_BOTH * (_TOTAL - _LEFT), _LEFT * _ONLY_RIGHT)),
    "certainty": pl.when(_BOTH > 0, _SCALED_LEVERAGE == 0)
    .then(0.0)
    .otherwise(_SCALED_LEVERAGE / (_LEFT * (_TOTAL - _RIGHT))),
    "odds_ratio": _BOTH * _NEITHER / (_ONLY_LEFT * _ONLY_RIGHT),
    "phi": _SCALED_LEVERAGE / _MARGIN_PRODUCT.sqrt(),
    "chi_squared": _TOTAL * _SCALED_LEVERAGE * _SCALED_LEVERAGE / _MARGIN_PRODUCT,
}

# Each measure's name, and the columns that it adds, which are all doubles.
MEASURES: dict[str, tuple[str, ...]] = {
    **{name: (name,) for name in _FORMULAS},
    "fisher": ("p_value", "p_adjusted"),
}


def check_measures(names: Measures | None, correction: str = DEFAULT_CORRECTION) -> tuple[str, ...]:
    """Validate a name, a list of names or "all", and return the distinct measures."""
    check_choice("correction", correction, get_args(Correction))
    if isinstance(names, Iterable) and not isinstance(names, str):
        requested_names = list(map(str, names))
    else:
        requested_names = [] if names is None else [str(names)]
    for name in requested_names:
        check_choice("measures", name, [*MEASURES, "all"])
    measures = tuple(MEASURES if "all" in requested_names else dict.fromkeys(requested_names))
    if correction != DEFAULT_CORRECTION and "fisher" not in measures:
        raise OptionError(
            f'correction={correction!r} adjusts p-values. Add "fisher" to measures, or omit it.'
        )
    return measures


def get_measure_columns(names: Measures | None) -> list[str]:
    """Return the columns that `add_measures` adds, in order."""
    return [column for name in check_measures(names) for column in MEASURES[name]]


def is_higher_better(column: str) -> bool:
    """Return whether a higher value in `column` indicates a better rule."""
    return column.lower() not in MEASURES["fisher"]


def add_ratios(rules: pl.DataFrame, basket_count: int) -> pl.DataFrame:
    """Return `rules` with their support, confidence and lift."""
    return rules.with_columns(_evaluate_formulas(_select_counts(rules, basket_count), RATIOS))


def add_measures(
    rules: pl.DataFrame,
    basket_count: int | pl.Series,
    names: Measures | None,
    correction: str = DEFAULT_CORRECTION,
    test_count: int | None = None,
) -> pl.DataFrame:
    """Return `rules` with measures from `count`, `antecedent_count` and `consequent_count`.

    A measure that evaluates to 0/0 is null. Fisher's test is one-sided, for a positive association.

    `test_count` is the size of the family that `p_adjusted` corrects for: every rule that could
    have been reported, by default only these rows. The default is valid for rules that were
    selected on other data. Filtering on this data, even by support, is a selection bias, so unless
    `test_count` includes the omitted rules, `p_adjusted` is too small and the error rate is not
    controlled. Omitted rules are assumed to have a p-value of 1, which costs corrections other than
    Bonferroni's some power but no validity.
    """
    if test_count is not None and test_count < rules.height:
        raise OptionError(
            f"test_count must be at least the number of rules; got {test_count:,}, "
            f"but there are {rules.height:,} rules."
        )
    counts = _select_counts(rules, basket_count)
    columns: list[pl.Series] = []
    for name in check_measures(names, correction):
        if name == "fisher":
            p_values = _compute_p_values(counts)
            columns += [
                p_values,
                _adjust_p_values(p_values, correction, test_count or rules.height),
            ]
        else:
            columns += _evaluate_formulas(counts, {name: _FORMULAS[name]})
    return rules.with_columns(columns)


def _select_counts(rules: pl.DataFrame, basket_count: int | pl.Series) -> pl.DataFrame:
    # Polars divides by a constant through its reciprocal, which would make 3/10 other than 0.3.
    return rules.select(_BOTH, _LEFT, _RIGHT, ppdm_baskets=_BOTH * 0 + basket_count)


def _evaluate_formulas(counts: pl.DataFrame, formulas: dict[str, pl.Expr]) -> list[pl.Series]:
    return counts.select(**formulas).fill_nan(None).get_columns()


def _compute_p_values(counts: pl.DataFrame) -> pl.Series:
    from ppdm_duck.kernels.fisher import compute_fisher_p_values

    cells = counts.select(both=_BOTH, left=_ONLY_LEFT, right=_ONLY_RIGHT, neither=_NEITHER)
    return pl.Series("p_value", compute_fisher_p_values(cells.to_numpy(order="c", writable=True)))


def _adjust_p_values(p_values: pl.Series, correction: str, test_count: int) -> pl.Series:
    """Adjust `p_values` for a family of `test_count` tests.

    The corrections are Bonferroni, Holm (1979), Benjamini and Hochberg (1995), and Benjamini and
    Yekutieli (2001).
    """
    family_size = float(min(test_count, sys.float_info.max))
    p_value, rank = pl.col("p_value"), pl.int_range(1, pl.len() + 1)
    step_up = (p_value * family_size / rank).cum_min(reverse=True)
    stepwise = {
        "holm": (p_value * (family_size + 1 - rank)).cum_max(),
        "bh": step_up,
        "by": step_up * _compute_harmonic_number(family_size),
    }
    if correction in stepwise:
        adjusted = stepwise[correction].over(order_by=p_value)
    else:
        adjusted = p_value * (family_size if correction == "bonferroni" else 1)
    return p_values.to_frame().select(p_adjusted=adjusted.clip(upper_bound=1)).to_series()


def _compute_harmonic_number(n: float) -> float:
    """Return 1 + 1/2 + ... + 1/n, using the asymptotic series after the first 1,000 terms."""
    exact_term_count = min(int(n), 1000)
    return sum(1 / term for term in range(1, exact_term_count + 1)) + (
        math.log((n + 0.5) / (exact_term_count + 0.5))
        + (1 / (n + 0.5) / (n + 0.5) - (exact_term_count + 0.5) ** -2) / 24
    )
