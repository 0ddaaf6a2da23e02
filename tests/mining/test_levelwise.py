"""The level-wise miner, with a counter in plain Python, against the kernel."""

import random

import numpy as np
import polars as pl
import pytest

import ppdm_duck as ppdm
from ppdm_duck.mining.frequent_itemsets import FrequentItemsets, answer_query
from ppdm_duck.mining.levelwise import CandidateResult, find_rows, generate_candidates, mine_levels
from ppdm_duck.mining.queries import ItemsetQuery, RuleQuery


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize(
    ("mine", "query_type"), [(ppdm.itemsets, ItemsetQuery), (ppdm.rules, RuleQuery)]
)
def test_levelwise_miner_matches_kernel(seed, mine, query_type):
    rng = random.Random(seed)
    baskets = [rng.sample(range(8), rng.randint(1, 6)) for _ in range(30)]
    options = {"min_count": rng.randint(2, 20), "min_len": 2, "max_len": rng.choice([3, None])}

    def count_candidates(candidates):
        counts = np.array([sum({*row} <= {*basket} for basket in baskets) for row in candidates])
        passes = counts >= options["min_count"]
        return CandidateResult(passes, counts[passes])

    levels = list(mine_levels(8, count_candidates, options["max_len"]))
    actual = answer_query(
        FrequentItemsets.from_levels(levels, pl.Series(range(8)), 30), query_type(**options)
    )
    assert sorted(actual.rows()) == sorted(mine(pl.DataFrame({"item": baskets}), **options).rows())


def test_a_candidate_has_only_frequent_subsets():
    pairs = np.array([[0, 1], [0, 2], [0, 3], [1, 2], [2, 3]], np.int32)
    assert generate_candidates(pairs).tolist() == [[0, 1, 2], [0, 2, 3]]
    assert find_rows(np.array([[2, 3], [1, 3], [9, 9]], np.int32), pairs).tolist() == [4, -1, -1]


def test_too_many_candidates_are_rejected():
    with pytest.raises(ppdm.TooLargeError, match="max_len"):
        generate_candidates(np.arange(20_000, dtype=np.int32).reshape(-1, 1))
