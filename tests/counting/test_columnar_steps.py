"""Support counting, the inverted file and deletion in SQL and Polars, against brute force."""

import polars as pl
import pytest

import ppdm_duck as ppdm
from tests.helpers import naive

ITEMS = ["a", "A", " a", "b", "B\t", "c", "d", "é", "É"]
PATTERNS = [["a"], ["a", "b"], ["b", "a"], ["c", "d", "É"], ["c", "c", "d"]]


def normalize_items(items):
    return {item.strip().lower() for item in items if item is not None}


@pytest.fixture(params=range(3))
def baskets(request):
    return [
        *naive.create_random_baskets(request.param, items=ITEMS, max_len=9),
        ITEMS,
        ["c", None],
        [],
    ]


@pytest.fixture(params=["expressions", "python", "sql"])
def steps(request, baskets):
    """The three steps as functions that return one value for each pattern or basket."""
    lists = pl.DataFrame({"basket": range(len(baskets)), "item": baskets})
    column = pl.col("item").ppdm

    class ExpressionSteps:
        def compute_supports(self, patterns):
            return [lists.select(column.support(pattern)).item() for pattern in patterns]

        def compute_degrees(self, secrets):
            return lists.select(column.degree(secrets)).to_series().to_list()

        def drop_victims(self, victims):
            rows = lists.with_columns(victims=pl.Series(victims, dtype=pl.List(pl.String)))
            return rows.select(column.drop(pl.col("victims"))).to_series().to_list()

    class SqlSteps:
        def compute_supports(self, patterns):
            return call("support", lists, patterns)["support"].to_list()

        def compute_degrees(self, secrets):
            degrees = dict(call("inverted_file", lists, secrets)["basket", "degree"].rows())
            return [degrees.get(number, 0) for number in lists["basket"]]

        def drop_victims(self, victims):
            return call("drop", lists, naive.create_rows(victims))["item"].to_list()

    if request.param == "expressions":
        return ExpressionSteps()
    call = request.getfixturevalue(f"in_{request.param}")
    return SqlSteps()


def test_support_matches_exact_item_text(steps, baskets):
    patterns = [*PATTERNS, ["a", "absent"]]
    expected = [naive.count_support(baskets, pattern) / len(baskets) for pattern in patterns]
    assert steps.compute_supports(patterns) == pytest.approx(expected)


def test_degree_counts_distinct_secrets_in_any_spelling(steps, baskets):
    secrets = {frozenset(normalize_items(secret)) for secret in PATTERNS}
    expected = [sum(secret <= normalize_items(basket) for secret in secrets) for basket in baskets]
    assert steps.compute_degrees(PATTERNS) == expected


def test_drop_removes_every_item_variant_and_preserves_order(steps, baskets):
    victims = [[["A"], [], ["b", "É"]][number % 3] for number in range(len(baskets))]
    expected = [
        [
            item
            for item in basket
            if item is None or not normalize_items([item]) <= normalize_items(basket_victims)
        ]
        for basket, basket_victims in zip(baskets, victims, strict=True)
    ]
    assert steps.drop_victims(victims) == expected


def test_inverted_file_lists_degree_and_size(any_kind):
    rows = naive.create_rows("abcd abc abdd acd abc bd")
    entries = any_kind("inverted_file", rows, [ppdm.Rule(["b", "a"], ["d"]), ["a", "c", "d"]])
    abd, acd = list("abd"), list("acd")
    assert entries.rows() == [(abd, 0, 2, 4), (abd, 2, 1, 3), (acd, 0, 2, 4), (acd, 3, 1, 3)]


def test_support_reproduces_mining_result(any_kind):
    rows = naive.create_rows(naive.create_random_baskets(0))
    mined = ppdm.itemsets(rows, min_count=2)
    assert any_kind("support", rows, mined).equals(mined)


def test_expressions_accept_rules_constant_victims_and_group_by():
    lists = pl.DataFrame({"shop": [1, 1, 2], "items": [[2, 1, 2, 3], [1], None]})
    items = pl.col("items").ppdm
    assert lists.select(items.contains(ppdm.Rule([1], [2])))["items"].to_list() == [
        True,
        False,
        False,
    ]
    assert lists.select(items.drop([1]))["items"].to_list() == [[2, 2, 3], [], None]
    assert dict(lists.group_by("shop").agg(items.support([2])).rows()) == {1: 0.5, 2: 0}
