"""Measures against mlxtend, SciPy and exact arithmetic."""

from fractions import Fraction
from math import comb, inf

import numpy as np
import pandas as pd
import polars as pl
import pytest
from mlxtend.frequent_patterns import apriori, association_rules
from scipy import spatial, stats

import ppdm_duck as ppdm
from ppdm_duck.mining.measures import MEASURES, add_measures, get_measure_columns

COUNTS = dict.fromkeys(["count", "antecedent_count", "consequent_count"], pl.Int64)


def compute_measures(rows, baskets, names="all", **options):
    return add_measures(pl.DataFrame(rows, COUNTS, orient="row"), baskets, names, **options)


@pytest.fixture(scope="module")
def onehot():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.random((90, 4)) < [0.3, 0.5, 0.6, 0.4], columns=list("abcd"))
    return table.assign(implied=table.a | table.b, everywhere=True)


@pytest.fixture(scope="module")
def rules(onehot):
    mined = ppdm.rules(pl.from_pandas(onehot), basket=None, layout="onehot", min_count=1)
    return add_measures(mined, len(onehot), "all")


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_measures_agree_with_mlxtend(onehot, rules):
    mlxtend_rules = association_rules(apriori(onehot, 0.001, use_colnames=True), min_threshold=0)
    mlxtend_rules = mlxtend_rules.rename(columns={"zhangs_metric": "zhang"})
    by_sides = {(row.antecedents, row.consequents): row for row in mlxtend_rules.itertuples()}
    assert len(by_sides) == rules.height
    for rule in rules.iter_rows(named=True):
        mlxtend_rule = by_sides[frozenset(rule["antecedent"]), frozenset(rule["consequent"])]
        for name in ("leverage", "conviction", "jaccard", "kulczynski", "zhang", "certainty"):
            assert rule[name] == pytest.approx(getattr(mlxtend_rule, name)), name


def test_measures_agree_with_scipy(onehot, rules):
    for rule in rules.drop_nulls().gather_every(5).iter_rows(named=True):
        left, right = (
            onehot[rule[side]].all(axis=1) * 1.0 for side in ("antecedent", "consequent")
        )
        table = stats.contingency.crosstab(-left, -right).count
        fisher = stats.fisher_exact(table, alternative="greater")
        expected = {
            "cosine": 1 - spatial.distance.cosine(left, right),
            "imbalance": abs(left.sum() - right.sum()) / np.maximum(left, right).sum(),
            "phi": stats.pearsonr(left, right).statistic,
            "chi_squared": stats.chi2_contingency(table, correction=False).statistic,
            "odds_ratio": fisher.statistic,
            "p_value": fisher.pvalue,
        }
        assert {name: rule[name] for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize("baskets", [1, 9, 70, 2000, 10**6, 10**9])
def test_fisher_is_exact_far_into_the_tail(baskets):
    rng, rows, expected = np.random.default_rng(baskets), [], []
    for left, right in rng.integers(0, min(baskets, 150) + 1, (40, 2)).tolist():
        max_count = min(left, right)
        both = int(rng.integers(max(0, left + right - baskets), max_count + 1))
        combination_count = sum(
            comb(left, k) * comb(baskets - left, right - k) for k in range(both, max_count + 1)
        )
        rows.append((both, left, right))
        expected.append(float(Fraction(combination_count, comb(baskets, right))))
    actual = compute_measures(rows, baskets, "fisher")["p_value"].to_list()
    assert actual == pytest.approx(expected, rel=1e-10, abs=1e-305)


def test_fisher_on_large_counts_agrees_with_scipy():
    both = np.arange(59_000, 66_000, 250)
    actual = compute_measures([(count, 200_000, 300_000) for count in both], 10**6, "fisher")
    expected = stats.hypergeom.sf(both - 1, 10**6, 200_000, 300_000)
    assert actual["p_value"].to_numpy() == pytest.approx(expected, rel=1e-7, abs=0)


@pytest.mark.parametrize("omitted_count", [0, 5000])
def test_corrections_agree_with_scipy_and_their_definitions(rules, omitted_count):
    p_values, test_count = rules["p_value"].to_numpy(), rules.height + omitted_count
    padded = np.pad(p_values, (0, omitted_count), constant_values=1)
    steps = np.array([p * np.sum(padded >= p) for p in p_values])
    expected = {
        "none": p_values,
        "bonferroni": p_values * test_count,
        "holm": [steps[p_values <= p].max() for p in p_values],
        "bh": stats.false_discovery_control(padded, method="bh")[: rules.height],
        "by": stats.false_discovery_control(padded, method="by")[: rules.height],
    }
    for correction, values in expected.items():
        actual = add_measures(
            rules, 90, "fisher", correction, test_count if omitted_count else None
        )
        assert actual["p_adjusted"].to_numpy() == pytest.approx(np.minimum(values, 1), 1e-9, 0)


def test_undefined_measures_are_null_and_certain_rules_are_infinite():
    certain, unseen = compute_measures([(3, 3, 5), (0, 0, 5)], 10).iter_rows(named=True)
    assert (certain["conviction"], certain["odds_ratio"], certain["certainty"]) == (inf, inf, 1)
    assert (unseen["conviction"], unseen["phi"], unseen["p_value"]) == (None, None, 1)


@pytest.mark.parametrize("correction", ["bonferroni", "holm", "by"])
def test_corrections_handle_no_rules_and_huge_test_count(correction):
    empty = compute_measures([], 0, correction=correction).drop(*COUNTS)
    assert (empty.height, empty.schema) == (
        0,
        dict.fromkeys(get_measure_columns("all"), pl.Float64),
    )
    assert (
        compute_measures([(3, 3, 5)], 10, correction=correction, test_count=3**1000)["p_adjusted"][
            0
        ]
        == 1
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"names": ["lyft"]}, ", ".join(MEASURES)),
        ({"names": 3}, "one of"),
        ({"correction": "sidak"}, "bonferroni"),
        ({"names": "phi", "correction": "holm"}, 'Add "fisher"'),
        ({"test_count": 1}, "there are 2 rules"),
    ],
)
def test_invalid_options_are_rejected(options, message):
    with pytest.raises(ppdm.OptionError, match=message):
        compute_measures([(1, 2, 3), (1, 3, 2)], 5, **options)
