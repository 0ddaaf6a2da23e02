"""Randomized response against its exact distribution, and estimates against true supports."""

from collections import Counter
from itertools import combinations, product
from math import comb, log, prod

import numpy as np
import polars as pl
import pytest

import ppdm_duck as ppdm
from ppdm_duck.kernels.list_columns import to_ragged_array
from ppdm_duck.kernels.ragged import RaggedArray, compute_offsets
from ppdm_duck.randomize.basket_noise import apply_noise
from ppdm_duck.randomize.estimation import estimate_itemsets
from ppdm_duck.randomize.options import EstimateQuery
from ppdm_duck.randomize.response import RandomizedResponse
from ppdm_duck.randomize.secure_random import SecureRandom

NOISE_OPTIONS = [
    {"epsilon": 1.5},
    {"retain": 0.6, "insert": 0.05},
    {"retain": 0.95, "insert": 0.4, "max_items": 3},
    {"cutoff": 3, "insert": 0.1, "max_items": 3},
    {"cutoff": 3, "insert": 0.3, "max_items": 6},
]
each_noise = pytest.mark.parametrize("noise", NOISE_OPTIONS, ids=str)
LINES = pl.DataFrame({"basket": [f"id {n // 2}" for n in range(400)], "item": [*"abac"] * 100})
ITEMS = [*"abcd"]


def list_subsets(items, max_size=None):
    return [
        subset
        for size in range((max_size or len(items)) + 1)
        for subset in combinations(items, size)
    ]


def compute_probability(output, basket, items, noise):
    """Return the probability of `output` given `basket`, from the operators' definitions."""
    insert = noise.get("insert") or 1 / (1 + np.exp(noise["epsilon"]))

    def compute_output_probability(present, retain):
        probabilities = {item: retain if item in present else insert for item in items}
        return prod(
            probabilities[item] if item in output else 1 - probabilities[item] for item in items
        )

    if "cutoff" not in noise:
        return compute_output_probability(basket, noise.get("retain", 1 - insert))
    padded = [*basket, *[None] * (noise["max_items"] - len(basket))]
    cuts = list_subsets(padded, noise["cutoff"])
    return sum(compute_output_probability(cut, 1) / comb(len(padded), len(cut)) for cut in cuts) / (
        noise["cutoff"] + 1
    )


def build_ragged_array(baskets):
    return to_ragged_array(pl.Series(baskets, dtype=pl.List(pl.Int32)))


@each_noise
@pytest.mark.parametrize("item_count", [2, 4, 6])
def test_epsilon_equals_max_log_likelihood_ratio(noise, item_count):
    items = range(item_count)
    log_likelihoods = {
        basket: np.log(
            [compute_probability(output, basket, items, noise) for output in list_subsets(items)]
        )
        for basket in list_subsets(items, noise.get("max_items"))
    }
    ratios = [
        (len({*a} ^ {*b}), (log_likelihoods[a] - log_likelihoods[b]).max())
        for a, b in product(log_likelihoods, log_likelihoods)
    ]
    max_ratios = (
        max(ratio for distance, ratio in ratios if distance == 1),
        max(r for _, r in ratios),
    )
    reported = ppdm.randomize.privacy(items, **noise)
    if "cutoff" in noise and item_count < 2 * noise["max_items"]:
        assert reported.epsilon_per_item == pytest.approx(max_ratios[0])
        assert reported.epsilon_per_basket > max_ratios[1]
    else:
        assert reported == pytest.approx(max_ratios)


@each_noise
def test_output_frequencies_match_exact_probabilities(noise):
    trial_count = 40_000
    basket_indices, codes = apply_noise(
        build_ragged_array([[0, 2]] * trial_count), 3, RandomizedResponse(**noise), SecureRandom(1)
    )
    observed = Counter(np.bincount(basket_indices, 2**codes, trial_count).tolist())
    for output in list_subsets(range(3)):
        expected = trial_count * compute_probability(output, (0, 2), range(3), noise)
        assert abs(observed[sum(2**item for item in output)] - expected) < 4 * expected**0.5


@each_noise
def test_interval_coverage_matches_confidence_level(noise):
    baskets = [[0, 1, 2]] * 1200 + [[0, 1]] * 300 + [[1]] * 300 + [[]] * 200
    true_supports = {
        subset: np.mean([{*subset} <= {*b} for b in baskets]) for subset in list_subsets(range(3))
    }
    response, encoded = RandomizedResponse(**noise), build_ragged_array(baskets)
    z_scores, is_covered = [], []
    for seed in range(200):
        basket_indices, codes = apply_noise(encoded, 3, response, SecureRandom(seed))
        noisy = RaggedArray(
            compute_offsets(np.bincount(basket_indices, minlength=encoded.size)), codes.astype("i4")
        )
        estimates = estimate_itemsets(noisy, response, EstimateQuery(min_count=1, level=0.9))
        for itemset, _, support, error, low, high in estimates.rows():
            z_scores.append((support - true_supports[*itemset]) / error)
            is_covered.append(low <= true_supports[*itemset] <= high)
    assert len(is_covered) > 1350
    assert np.mean(is_covered) == pytest.approx(0.9, abs=0.03)
    assert (np.mean(z_scores), np.std(z_scores)) == pytest.approx((0, 1), abs=0.12)


def test_all_interfaces_agree_regardless_of_row_order(in_sql, run):
    noisy = ppdm.randomize.baskets(LINES, ITEMS, epsilon=2, seed=7)
    estimates = ppdm.randomize.itemsets(noisy, epsilon=2, min_support=0.3)
    assert estimates["itemset"].to_list() == [["a"], ["b"], ["c"], ["a", "b"], ["a", "c"]]
    listed, lists = pl.DataFrame({"item": ITEMS[::-1]}), LINES.group_by("basket").agg("item")
    assert ppdm.randomize.baskets(lists.lazy(), listed, epsilon=2, seed=7).collect().equals(noisy)
    repeated = pl.concat([LINES.reverse(), LINES])
    assert in_sql("randomize", repeated, listed, epsilon=2, seed=7).equals(noisy)
    assert in_sql("randomized_itemsets", noisy, epsilon=2, min_support=0.3).equals(estimates)
    LINES.write_csv("lines.csv")
    listed.write_csv("items.csv")
    command = "randomize baskets lines.csv --items items.csv --epsilon 2 --seed 7 --out noisy.csv"
    assert "Epsilon is 2 per item and 8 per basket." in run(*command.split())[1]
    assert "--force" in run(*command.split())[2]
    command = "randomize itemsets noisy.csv --epsilon 2 --min-support 0.3 --out estimates.parquet"
    run(*command.split())
    assert pl.read_parquet("estimates.parquet").equals(estimates)


def test_output_ids_and_order_are_independent_of_input():
    lines = pl.DataFrame({"basket": range(1000), "item": ["a"] * 500 + ["b"] * 500, "name": "x"})
    first, second = (ppdm.randomize.baskets(lines, ITEMS, epsilon=3) for _ in range(2))
    assert not first.equals(second)
    assert first.equals(first.sort("basket", "item").select("basket", "item"))
    assert first["basket"].unique().sort().to_list() == list(range(1, 1001))
    assert first["item"].has_nulls()
    assert 400 < first.filter(item="a")["basket"].mean() < 600


def test_unlisted_items_are_rejected_or_dropped():
    with pytest.raises(ppdm.DataError, match=r"1 item.*not in items"):
        ppdm.randomize.baskets(LINES, ["b", "c"], epsilon=1)
    noisy = ppdm.randomize.baskets(LINES, ["b"], epsilon=log(3), unlisted="drop")
    assert (set(noisy["item"]), noisy.height) == ({"b", None}, 200)


def test_empty_input_gives_empty_result():
    noisy = ppdm.randomize.baskets(LINES.clear(), ITEMS, epsilon=1, seed=1)
    assert ppdm.randomize.itemsets(noisy, epsilon=1, min_count=1).shape == (0, 6)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "three ways"),
        ({"epsilon": 1, "retain": 0.9}, "three ways"),
        ({"epsilon": 1, "layout": "table"}, "cannot take"),
        ({"epsilon": 0}, "between 0"),
        ({"retain": 1, "insert": 0.1}, "between 0 and 1"),
        ({"retain": 0.1, "insert": 0.1}, "above insert"),
        ({"cutoff": 2, "insert": 0.1}, "requires max_items"),
        ({"epsilon": 1, "max_items": 1}, "exceeds max_items=1"),
        ({"epsilon": 1, "items": []}, "empty"),
        ({"epsilon": 1, "items": ["a", 1]}, "one type"),
        ({"epsilon": 1, "items": pl.DataFrame({"sku": ITEMS})}, 'column "item"'),
    ],
)
def test_baskets_rejects_invalid_options(options, message):
    with pytest.raises(ppdm.PpdmError, match=message):
        ppdm.randomize.baskets(LINES, **{"items": ITEMS, **options})


def test_noise_above_row_limit_raises_too_large_error():
    with pytest.raises(ppdm.TooLargeError, match="fewer items"):
        apply_noise(
            build_ragged_array([[0]] * 1000),
            10**6,
            RandomizedResponse(epsilon=1),
            SecureRandom(None),
        )
