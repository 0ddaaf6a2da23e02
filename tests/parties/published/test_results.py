"""Every protocol returns the patterns of the pooled data, and rejects unsupported input."""

import subprocess
import sys
from functools import partial

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import ppdm_duck as ppdm
from ppdm_duck.parties import published
from ppdm_duck.parties.network.job import TASK_TYPES
from ppdm_duck.parties.published import secure_union, simulation, zdds
from ppdm_duck.parties.published.tournament import insert_horizontally, insert_vertically
from tests.helpers import naive
from tests.parties.published.helpers import split_horizontally, split_vertically

split_rows_in_three = partial(split_horizontally, site_count=3)
split_rows_in_four = partial(split_horizontally, site_count=4)
METHODS = ["horizontal_dummies", "vertical_dummies", "truth_tables"]


def split_items_in_two(baskets):
    return split_vertically(baskets, "aceg", "bdfh")


def split_items_in_three(baskets):
    return split_vertically(baskets, "adg", "beh", "cf")


LEVELWISE_PROTOCOLS = {
    "fdm": (published.fdm, split_rows_in_three),
    "ring": (published.kantarcioglu_clifton, split_rows_in_three),
    "collusion proof": (
        partial(published.kantarcioglu_clifton, collusion_proof=True),
        split_rows_in_four,
    ),
    "vaidya": (published.vaidya_clifton, split_items_in_two),
    "full": (published.huang, split_items_in_two),
    "short": (partial(published.huang, form="short"), split_items_in_two),
    "third party": (published.rozenberg_gudes, split_items_in_two),
    "chain": (published.rozenberg_gudes, split_items_in_three),
}
for_each_levelwise_protocol = pytest.mark.parametrize(
    ("protocol", "split_baskets"), LEVELWISE_PROTOCOLS.values(), ids=LEVELWISE_PROTOCOLS
)


@for_each_levelwise_protocol
@pytest.mark.parametrize("seed", range(2))
def test_patterns_equal_those_of_pooled_data(protocol, split_baskets, seed):
    baskets = naive.create_random_baskets(seed, basket_count=60 + seed)
    result = protocol(split_baskets(baskets), min_support=0.05, min_confidence=0.6)
    min_count = naive.compute_min_count(0.05, baskets)
    assert naive.read_itemset_counts(result.itemsets) == naive.mine_itemsets(baskets, min_count)
    assert naive.read_rule_counts(result.rules) == naive.mine_rules(baskets, min_count, 0.6)


@for_each_levelwise_protocol
@pytest.mark.parametrize("spec", ["", "a b c d e", "ab*4 a c*9", "a*2"])
def test_results_match_local_mining_at_exact_thresholds_and_with_empty_sites(
    protocol, split_baskets, spec
):
    baskets, options = naive.parse_baskets(spec), {"min_support": 0.28}
    result = protocol(split_baskets(baskets), min_confidence=0.8, **options)
    rules = ppdm.rules(naive.create_rows(baskets), min_confidence=0.8, **options)
    itemsets = ppdm.itemsets(naive.create_rows(baskets), **options)
    assert_frame_equal(result.itemsets, itemsets, check_row_order=False)
    assert_frame_equal(result.rules, rules, check_row_order=False)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("site_count", [2, 5])
def test_ootaki_yamamoto_finds_pooled_closed_itemsets(method, site_count):
    baskets = naive.create_random_baskets(site_count)
    frequent = naive.mine_itemsets(baskets, 3)
    closed = {
        itemset: count
        for itemset, count in frequent.items()
        if not any(set(itemset) < set(other) and frequent[other] == count for other in frequent)
    }
    result = published.ootaki_yamamoto(
        split_horizontally(baskets, site_count), method=method, min_count=3
    )
    assert naive.read_itemset_counts(result.itemsets) == closed


@pytest.mark.parametrize("name", ["vaidya", "full", "short", "third party"])
def test_vertical_protocols_count_itemset_that_spans_sites(name):
    a = [[1, 3, 4, 5, 8], [2, 3, 7, 8], [1, 2, 3, 5, 7], [2, 4, 5, 7, 8], [1, 3, 4, 7]]
    b = [[9, 10, 13, 16], [10, 12, 13, 16], [9, 15, 16], [12, 13, 15], [10, 12, 14, 16]]
    sites = [pl.DataFrame({"basket": [100, 300, 150, 400, 500], "item": items}) for items in (a, b)]
    result = LEVELWISE_PROTOCOLS[name][0](sites, min_count=2)
    assert naive.read_itemset_counts(result.itemsets)[3, 7, 10, 12, 16] == 2


@pytest.mark.parametrize("method", METHODS)
def test_ootaki_yamamoto_reproduces_figure_1_of_paper(method):
    sites = [naive.create_rows([[1, 2], [1, 3], [1]]), naive.create_rows([[3, 4]])]
    result = published.ootaki_yamamoto(sites, method=method, min_count=1)
    expected = {(1,): 3, (3,): 2, (1, 2): 1, (1, 3): 1, (3, 4): 1}
    assert naive.read_itemset_counts(result.itemsets) == expected


def test_dummy_insertion_reproduces_figure_3_of_paper():
    real, low, high = [(4, 5), (4, 6), (4,)], [(1, 2), (1, 3), (1,)], [(7, 9), (8,), (7,)]
    assert set(insert_horizontally(real, low, high)) == {*real, *low, *high}
    assert insert_vertically(real, low, high) == [(1, 2, 4, 5, 7, 9), (1, 3, 4, 6, 8), (1, 4, 7)]


def test_cipher_modulus_is_a_safe_prime():
    primes = secure_union.PRIME, secure_union.GROUP_ORDER
    assert all(pow(base, prime - 1, prime) == 1 for prime in primes for base in (2, 3, 5))


def test_ootaki_yamamoto_restores_graphillion_universe():
    zdds.setset.set_universe(["x", "y"])
    zdd = zdds.setset([{"y"}])
    published.ootaki_yamamoto(split_horizontally(["ab", "b"], 2), min_count=1)
    assert list(zdd) == [{"y"}]


SINGLE_ITEM_BASKETS = [[number] for number in range(1_001)]
LEAVE_ONE_OUT_BASKETS = [[code for code in range(20) if code != missing] for missing in range(20)]


@pytest.mark.parametrize(
    ("protocol", "sites", "message"),
    [
        (published.fdm, split_horizontally(["a"] * 9, 9), "8 sites"),
        (
            published.fdm,
            split_horizontally(["a"] * (simulation.MAX_BASKETS + 1), 2),
            "20,000 baskets",
        ),
        (published.fdm, split_horizontally(SINGLE_ITEM_BASKETS, 2), "1,000 items"),
        (published.fdm, split_horizontally(SINGLE_ITEM_BASKETS[:300], 2), "20,000 candidates"),
        (published.huang, split_items_in_two(["ab"] * 1_001), "1,000 baskets"),
        (published.ootaki_yamamoto, split_horizontally(["a"] * 1_001, 2), "1,000 baskets"),
        (
            published.ootaki_yamamoto,
            split_horizontally(LEAVE_ONE_OUT_BASKETS, 2),
            "20,000 closed patterns",
        ),
        (
            partial(published.ootaki_yamamoto, method="truth_tables"),
            split_horizontally(SINGLE_ITEM_BASKETS[:17], 2),
            "16 items",
        ),
        (
            partial(published.kantarcioglu_clifton, min_confidence=1),
            split_rows_in_three(["abcdefghij"] * 3),
            "20,000 rules",
        ),
    ],
)
def test_input_above_limit_raises_too_large_error(protocol, sites, message):
    with pytest.raises(ppdm.TooLargeError, match=message):
        protocol(sites, min_count=1)


@pytest.mark.parametrize(
    ("protocol", "sites", "options", "message"),
    [
        (published.kantarcioglu_clifton, split_horizontally("ab", 2), {}, "at least 3 sites"),
        (published.vaidya_clifton, split_items_in_three(["abc"]), {}, "requires 2 sites; got 3"),
        (published.huang, split_items_in_two(["ab"]), {"form": "long"}, "form"),
        (published.huang, split_vertically(["ab"], "a", "ab"), {}, "same name"),
        (published.fdm, [naive.create_rows("a"), naive.create_rows([[1]])], {}, "text"),
        (published.fdm, split_horizontally("ab", 2), {"port": 1}, "no option port"),
        (published.ootaki_yamamoto, split_horizontally("ab", 2), {"max_len": 1}, "max_len"),
    ],
)
def test_protocols_reject_unsupported_sites_and_options(protocol, sites, options, message):
    with pytest.raises(ppdm.PpdmError, match=message):
        protocol(sites, min_count=1, **options)


def test_job_files_cannot_select_published_protocols():
    assert not [task for task in TASK_TYPES.values() if "published" in task.__module__]


def test_import_loads_neither_graphillion_nor_network_package():
    code = """
import sys, ppdm_duck as ppdm
ppdm.parties.published.ootaki_yamamoto, ppdm.parties.outsourced.Owner
assert not {"graphillion", "ppdm_duck.parties.network"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("baskets", [[], ["ab"]])
def test_ootaki_yamamoto_accepts_empty_sites(method, baskets):
    result = published.ootaki_yamamoto(split_horizontally(baskets, 3), method=method, min_count=1)
    expected = ppdm.itemsets(naive.create_rows(baskets), min_count=1, kind="closed")
    assert_frame_equal(result.itemsets, expected)
