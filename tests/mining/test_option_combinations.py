"""Combinations of options against brute force, on every code path."""

import random

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import ppdm_duck as ppdm
from ppdm_duck.kernels.list_columns import to_ragged_array
from ppdm_duck.kernels.mining import Itemsets
from ppdm_duck.mining import context, top_k
from ppdm_duck.mining.frequent_itemsets import FrequentItemsets, answer_query, check_answerable
from ppdm_duck.mining.queries import ItemsetQuery, RuleQuery
from tests.helpers import naive
from tests.helpers.naive import create_rows, read_itemset_counts, read_rule_counts
from tests.mining import reference

parametrize_function = pytest.mark.parametrize("function", ["itemsets", "rules"])


def assert_matches_reference(actual, function, baskets, options):
    rows = {"itemsets": read_itemset_counts, "rules": read_rule_counts}[function](actual)
    expected = getattr(reference, f"mine_{function}")(baskets, **options)
    assert rows == expected, options
    assert "top_k" not in options or list(rows) == list(expected)
    assert actual["support"].to_list() == [count / len(baskets) for count in actual["count"]]


@parametrize_function
@pytest.mark.parametrize("seed", range(100))
def test_options_filter_the_full_result(monkeypatch, function, seed):
    if seed % 2:  # force the code paths of large inputs
        monkeypatch.setattr(context, "_MIN_ITEMSETS_TO_ENUMERATE", 1)
        monkeypatch.setattr(top_k, "_MIN_BUDGET", 3)
        monkeypatch.setattr(top_k, "_BUDGET_PER_ROW", 0)
    baskets, options = reference.generate_case(seed, function)
    assert_matches_reference(
        getattr(ppdm, function)(create_rows(baskets), **options), function, baskets, options
    )


@parametrize_function
@pytest.mark.parametrize("seed", range(200, 216))
def test_each_group_is_mined_independently(monkeypatch, function, seed):
    monkeypatch.setattr(top_k, "_MIN_BUDGET", 3 if seed % 2 else 10**6)
    monkeypatch.setattr(top_k, "_BUDGET_PER_ROW", 0)
    baskets, options = reference.generate_case(seed, function)
    rng = random.Random(seed)
    stores = rng.choices(["north", "south", None, "kiosk"], [9, 4, 3, 1], k=len(baskets))
    min_support = options.pop("min_count", 0) / 20
    actual = getattr(ppdm, function)(
        pl.DataFrame({"store": stores, "item": baskets}),
        by="store",
        min_support=min_support or None,
        **options,
    )
    for store in set(stores):
        store_baskets = [
            basket
            for basket, basket_store in zip(baskets, stores, strict=True)
            if basket_store == store
        ]
        rows = actual.filter(pl.col("store").eq_missing(store)).drop("store")
        assert_matches_reference(
            rows,
            function,
            store_baskets,
            options | {"min_count": naive.compute_min_count(min_support, store_baskets)},
        )


@parametrize_function
@pytest.mark.parametrize("seed", range(300, 340))
def test_answer_query_matches_direct_mining(function, seed):
    baskets, options = reference.generate_case(seed, function)
    options = {"min_count": 2} | options | ({"measures": "all"} if function == "rules" else {})
    if options["kind"] in ("closed", "maximal"):
        options.pop("max_len", None)
    counts = naive.mine_itemsets(baskets, options["min_count"], options.get("max_len"))
    lists = to_ragged_array(pl.Series(list(map(list, counts)), dtype=pl.List(pl.Int32)))
    itemsets = Itemsets(lists, np.array(list(counts.values())))
    query = (RuleQuery if function == "rules" else ItemsetQuery)(**options)
    actual = answer_query(FrequentItemsets(itemsets, pl.Series(range(100)), len(baskets)), query)
    expected = getattr(ppdm, function)(create_rows(baskets), **options)
    assert_frame_equal(actual, expected, check_row_order=False)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"min_count": 1, "by": "store"}, "by"),
        ({"top_k": 3}, "top_k"),
        ({"min_count": 1, "kind": "closed", "max_len": 2}, "max_len"),
    ],
)
def test_check_answerable_rejects_unsupported_options(options, message):
    with pytest.raises(ppdm.OptionError, match=message):
        check_answerable(ItemsetQuery(**options))


@parametrize_function
@pytest.mark.parametrize("seed", range(400, 403))
def test_every_interface_applies_the_options(surface, function, seed):
    baskets, options = reference.generate_case(seed, function)
    assert_matches_reference(
        surface(function, create_rows(baskets), **options), function, baskets, options
    )


@pytest.mark.parametrize("kind", ["all", "closed", "maximal", "generators"])
def test_result_is_independent_of_row_order(kind):
    rows = create_rows(
        naive.create_random_baskets(1, basket_count=600, items=[f"i{n}" for n in range(90)])
    )
    rows = rows.with_columns(pl.format("b{}", "basket").alias("basket"))
    actual = ppdm.itemsets(rows.sample(fraction=1, shuffle=True, seed=2), min_count=2, kind=kind)
    assert_frame_equal(actual, ppdm.itemsets(rows, min_count=2, kind=kind))
