"""Multi-party mining returns the patterns of the pooled data, and discloses nothing else."""

import polars as pl
import pytest

import ppdm_duck as ppdm
from ppdm_duck.parties.mpc import counting
from tests.helpers import naive
from tests.parties.helpers import assert_messages_uniform, pop_message_sizes

ITEMS = list("abcdefgh")


def mine_partitioned(partitioning, rows, site_count, **terms):
    indices = range(site_count)
    if partitioning == "horizontal":
        sites = [rows.filter(pl.col("basket") % site_count == index) for index in indices]
        return ppdm.parties.horizontal(sites, items=ITEMS, **terms)
    sites = [rows.filter(pl.col("item").is_in(ITEMS[index::site_count])) for index in indices]
    return ppdm.parties.vertical(sites, **terms)


@pytest.mark.parametrize("site_count", [2, 3, 4])
@pytest.mark.parametrize("partitioning", ["horizontal", "vertical"])
def test_patterns_equal_those_of_pooled_data(partitioning, site_count):
    baskets = naive.create_random_baskets(site_count, basket_count=100, max_len=9)
    result = mine_partitioned(
        partitioning, naive.create_rows(baskets), site_count, min_support=0.07, min_confidence=0.6
    )
    itemsets = sorted(map(tuple, result.itemsets["itemset"].to_list()))
    assert itemsets == sorted(naive.mine_itemsets(baskets, 7))
    rules = sorted(tuple(map(tuple, sides)) for sides in result.rules.rows())
    assert rules == sorted(naive.mine_rules(baskets, 7, 0.6))


@pytest.mark.parametrize(
    ("partitioning", "matmul_cost"), [("horizontal", 0), ("vertical", 0), ("vertical", 99)]
)
def test_revealed_supports_are_exact(partitioning, matmul_cost, monkeypatch):
    monkeypatch.setattr(counting, "BYTES_PER_MATRIX_COLUMN", matmul_cost)
    rows = naive.create_rows(naive.create_random_baskets(1, basket_count=150, max_len=9))
    result = mine_partitioned(partitioning, rows, 3, min_count=6, reveal="supports", kind="closed")
    expected = ppdm.itemsets(rows, min_count=6, kind="closed")
    assert sorted(result.itemsets.rows()) == sorted(expected.rows())


@pytest.mark.parametrize("partitioning", ["horizontal", "vertical"])
def test_messages_outside_open_are_uniform(partitioning, message_log):
    mine_partitioned(partitioning, naive.create_rows("abcdefgh*300"), 3, min_count=5)
    assert_messages_uniform(message_log)


@pytest.mark.parametrize(
    ("partitioning", "first_spec", "second_spec"),
    [("horizontal", "ab*20 c*2", "ab*900"), ("vertical", "ab*20 a*9 b*9", "ab*29")],
)
def test_message_sizes_depend_only_on_public_values(
    partitioning, first_spec, second_spec, message_log
):
    sizes = []
    for spec in (first_spec, second_spec):
        mine_partitioned(partitioning, naive.create_rows(spec), 2, min_support=0.4)
        sizes.append(pop_message_sizes(message_log))
    assert sizes[0] == sizes[1]


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        ({"min_count": 4}, "min_count=4 gives a threshold below 5 baskets"),
        ({"min_support": 0.2}, "min_support=0.2 gives a threshold below 5 baskets"),
        ({"min_count": 5, "reveal": "supports"}, "requires at least 3 sites; got 2"),
        ({"min_count": 5, "kind": "closed"}, "requires reveal='supports'"),
    ],
)
def test_horizontal_rejects_unsafe_terms(terms, message):
    with pytest.raises(ppdm.OptionError, match=message):
        mine_partitioned("horizontal", naive.create_rows("ab*20"), 2, **terms)


def test_vertical_rejects_item_at_two_sites():
    with pytest.raises(ppdm.DataError, match="same name"):
        ppdm.parties.vertical([naive.create_rows("ab*9"), naive.create_rows("bc*9")], min_count=5)
