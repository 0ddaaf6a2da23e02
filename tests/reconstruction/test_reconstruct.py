"""`reconstruct`, verified in plain Python, with feasibility checked by a linear program."""

import random
from collections import Counter
from itertools import combinations

import polars as pl
import pytest
from scipy.optimize import linprog

import ppdm_duck as ppdm


def list_subsets(items):
    return [itemset for size in range(1, len(items) + 1) for itemset in combinations(items, size)]


def count_itemsets(baskets):
    return Counter(subset for basket in baskets for subset in list_subsets(sorted(basket)))


def build_itemset_table(counts):
    return pl.DataFrame({"itemset": list(map(list, counts)), "count": list(counts.values())})


def group_baskets(rows):
    return rows.group_by("basket").agg(pl.col("item").drop_nulls().sort())["item"].to_list()


def generate_baskets(seed, size=600):
    rng = random.Random(seed)
    base_itemsets = [rng.sample(range(12), rng.randint(1, 3)) for _ in range(14)]
    return [sorted({*rng.choice(base_itemsets), *rng.choice(base_itemsets)}) for _ in range(size)]


@pytest.mark.parametrize("seed", range(20))
def test_full_lattice_reconstructs_exact_table(seed):
    rng = random.Random(seed)
    baskets = [sorted(rng.sample("abcdefg", rng.randint(0, 6))) for _ in range(25)]
    result = ppdm.reconstruct(build_itemset_table(count_itemsets(baskets)), baskets=25)
    assert sorted(group_baskets(result.data)) == sorted(baskets)
    assert (result.max_error, result.ghost_count) == (0, 0)


@pytest.mark.parametrize("seed", range(6))
def test_approximation_is_close_and_reports_correct_errors(seed):
    listed = {
        itemset: count
        for itemset, count in count_itemsets(generate_baskets(seed)).items()
        if count >= 40
    }
    result = ppdm.reconstruct(build_itemset_table(listed), baskets=600, min_count=40)
    baskets = group_baskets(result.data)
    counts = count_itemsets(baskets)
    errors = [abs(counts[itemset] - count) / count for itemset, count in listed.items()]
    ghosts = {itemset for itemset, count in counts.items() if count >= 40} - listed.keys()
    assert len(baskets) == 600
    assert result.errors["error"].to_list() == pytest.approx(errors)
    assert set(map(tuple, result.ghosts["itemset"].to_list())) == ghosts
    assert result.mean_error < 0.02
    assert len(ghosts) <= len(listed) / 20


def test_itemsets_longer_than_max_len_are_unconstrained():
    listed = build_itemset_table(dict.fromkeys(list_subsets("abc")[:-1], 10))
    overconstrained = ppdm.reconstruct(listed, baskets=20)
    assert overconstrained.max_error or overconstrained.ghost_count
    result = ppdm.reconstruct(listed, baskets=20, max_len=2)
    assert (result.max_error, result.ghost_count) == (0, 0)


@pytest.mark.parametrize(
    "listed", [list_subsets("abc"), list_subsets("abc")[:-1]], ids=["all", "pairs"]
)
def test_three_item_counts_are_rejected_exactly_when_infeasible(listed):
    rng, outcomes = random.Random(0), set()
    incidence = [
        [{*itemset} <= {*basket} for basket in [(), *list_subsets("abc")]]
        for itemset in [(), *listed]
    ]
    for _ in range(60):
        counts = {
            itemset: rng.randint(*[(8, 12), (2, 7), (0, 3)][len(itemset) - 1]) for itemset in listed
        }
        is_feasible = linprog([0] * 8, A_eq=incidence, b_eq=[20, *counts.values()]).success
        outcomes.add(is_feasible)
        if is_feasible:
            ppdm.reconstruct(build_itemset_table(counts), baskets=20)
        else:
            with pytest.raises(ppdm.DataError, match="No table has"):
                ppdm.reconstruct(build_itemset_table(counts), baskets=20)
    assert outcomes == {True, False}


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([("a", 11)], "10 baskets; {a} in 11"),
        ([("a", 3), ("a", 4)], "{a} in 3; {a} in 4"),
        ([("a", 3), ("b", 5), ("ab", 4)], "{a} in 3; {a, b} in 4"),
        ([("a", 8), ("b", 7), ("c", 1), ("ab", 4)], "10 baskets; {a} in 8; {b} in 7; {a, b} in 4"),
        ([("a", 3), ("abc", 2)], "{a, b, c} is listed, but its subset"),
        ([("a", -1)], "at least 0"),
        ([("a", None)], "at least 0"),
        ([("a", 1), ("", 1)], "is empty"),
    ],
)
def test_error_message_identifies_invalid_counts(rows, message):
    listed = pl.DataFrame([([*items], n) for items, n in rows], ["itemset", "count"], orient="row")
    with pytest.raises(ppdm.DataError) as error_info:
        ppdm.reconstruct(listed, baskets=10)
    assert message in str(error_info.value)


def test_reconstruct_raises_too_large_error_for_excessive_basket_count():
    with pytest.raises(ppdm.TooLargeError, match="Scale"):
        ppdm.reconstruct(build_itemset_table({"a": 1}), baskets=10**12)


def test_all_interfaces_agree_regardless_of_row_order(in_sql, run):
    listed = ppdm.itemsets(pl.DataFrame({"item": generate_baskets(0)}), min_count=40)
    rows = ppdm.reconstruct(listed).data
    supports = listed.drop("count").reverse()
    assert pl.from_arrow(ppdm.reconstruct(supports.to_arrow(), baskets=600).data).equals(rows)
    assert in_sql("reconstruct", listed).equals(rows)
    assert in_sql("reconstruct", supports, baskets=600).equals(rows)
    assert not ppdm.reconstruct(listed, seed=1).data.equals(rows)
    supports.write_parquet("in.parquet")
    assert "baskets is required" in run("reconstruct", "in.parquet")[2]
    _, stdout, _ = run("reconstruct", "in.parquet", "--baskets=600", "--out=out.parquet")
    assert "Counts are off by" in stdout
    assert pl.read_parquet("out.parquet").equals(rows)
