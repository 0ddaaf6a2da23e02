"""The miner against brute force."""

import random
import uuid
from datetime import date
from decimal import Decimal
from fractions import Fraction

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import ppdm_duck as ppdm
from ppdm_duck.kernels import threads
from ppdm_duck.kernels.mining import eclat, index, rules
from ppdm_duck.mining.frames import round_up_confidence
from tests.helpers import naive
from tests.helpers.naive import (
    create_random_baskets,
    create_rows,
    read_itemset_counts,
    read_rule_counts,
)


def generate_case(seed):
    """Generate dense or sparse data, with more items than fit a mask and multi-word bitsets."""
    rng = random.Random(seed)
    items = range(rng.choice([3, 9, 70, 200]))
    baskets = create_random_baskets(
        seed, basket_count=rng.choice([1, 40, 700]), items=items, max_len=7
    )
    return baskets, rng.choice([1, 2, 3]), rng.choice([None, None, 1, 2, 4]), rng


@pytest.mark.parametrize("seed", range(60))
def test_itemsets_equal_brute_force(seed):
    baskets, min_count, max_len, rng = generate_case(seed)
    min_len = rng.randint(1, max_len or 3)
    actual = ppdm.itemsets(
        create_rows(baskets), min_count=min_count, min_len=min_len, max_len=max_len
    )
    expected = naive.mine_itemsets(baskets, min_count, max_len)
    assert read_itemset_counts(actual) == {
        key: n for key, n in expected.items() if len(key) >= min_len
    }
    assert actual["support"].to_list() == [count / len(baskets) for count in actual["count"]]


@pytest.mark.parametrize("seed", range(40))
def test_rules_equal_brute_force(seed):
    baskets, min_count, max_len, rng = generate_case(seed)
    confidence, max_consequent_len = (
        rng.choice([0, 0.1, 1 / 3, 0.5, 2 / 3, 1]),
        rng.choice([None, 1, 2]),
    )
    min_len = rng.randint(1, max_len or 3)
    actual = ppdm.rules(
        create_rows(baskets),
        min_count=min_count + 1,
        min_confidence=confidence,
        min_len=min_len,
        max_len=max_len,
        max_consequent_len=max_consequent_len,
    )
    assert read_rule_counts(actual) == {
        (left, right): counts
        for (left, right), counts in naive.mine_rules(
            baskets, min_count + 1, confidence, max_len
        ).items()
        if len(right) <= (max_consequent_len or 99) and len(left + right) >= min_len
    }
    for _, _, both, left, right, *measures in actual.head(200).rows():
        total = len(baskets)
        assert measures == pytest.approx([both / total, both / left, both * total / left / right])


def test_perfect_extensions_beyond_mask_width_are_mined():
    baskets = [list(range(70))] * 2 + [[1, 2]]
    actual = ppdm.itemsets(create_rows(baskets), min_count=2, max_len=3)
    assert read_itemset_counts(actual) == naive.mine_itemsets(baskets, 2, 3)


@pytest.mark.parametrize("thread_count", [1, 7])
def test_result_is_independent_of_row_order_and_thread_count(monkeypatch, thread_count):
    rows = create_rows(
        create_random_baskets(1, basket_count=900, items=[f"i{n}" for n in range(90)])
    )
    expected = ppdm.rules(rows, min_count=2, min_confidence=0.3)
    for module in (threads, eclat):
        monkeypatch.setattr(module, "get_thread_count", lambda: thread_count)
    for module in (index, rules):
        monkeypatch.setattr(module, "_MIN_SPAN_LENGTH", 10)
    shuffled = rows.sample(fraction=1, shuffle=True, seed=2)
    assert_frame_equal(ppdm.rules(shuffled, min_count=2, min_confidence=0.3), expected)


@pytest.mark.parametrize(
    "to_value",
    [
        lambda n: n - 3,
        lambda n: 3 * n + 2**40,
        lambda n: n * 10**12,
        lambda n: "0" * n + "7",
        lambda n: date(2020, 1, 1 + n % 28).replace(month=1 + n // 28),
        lambda n: Decimal(n) / 4,
        lambda n: uuid.UUID(int=n * 7919).bytes,
    ],
)
@pytest.mark.parametrize("is_shuffled", [False, True])
def test_ids_and_items_may_have_any_type(to_value, is_shuffled):
    baskets = [list(map(to_value, basket)) for basket in create_random_baskets(3, items=range(8))]
    rows = create_rows(baskets).sample(fraction=1, shuffle=is_shuffled, seed=0)
    rows = rows.with_columns(basket=pl.Series([to_value(number) for number in rows["basket"]]))
    actual = ppdm.itemsets(rows, min_support=0.05)
    assert read_itemset_counts(actual) == naive.mine_itemsets(baskets, 3)
    assert actual.schema["itemset"] == pl.List(rows.schema["item"])


@pytest.mark.parametrize("dtype", [pl.Int8, pl.UInt16, pl.Int32, pl.UInt64, pl.Float32])
def test_numbers_keep_their_type(dtype):
    rows = create_rows([[0, 127], [127]]).cast(dtype)
    actual = ppdm.itemsets(rows, min_count=1)
    assert read_itemset_counts(actual) == {(0,): 1, (127,): 2, (0, 127): 1}
    assert actual.schema["itemset"] == pl.List(dtype)


def test_every_input_type_gives_identical_rows(any_kind):
    rows = create_rows(create_random_baskets(5))
    options = {"min_support": 0.05, "min_confidence": 0.4}
    assert_frame_equal(any_kind("rules", rows, **options), ppdm.rules(rows, **options))


def test_confidence_is_rounded_up_to_the_next_fraction_that_counts_can_form():
    rng = random.Random(0)
    for _ in range(300):
        fraction, total = Fraction(str(rng.random())), rng.randint(1, 25)
        fractions = (Fraction(a, b) for b in range(1, total + 1) for a in range(b + 1))
        assert round_up_confidence(fraction, total) == min(
            candidate for candidate in fractions if candidate >= fraction
        )
