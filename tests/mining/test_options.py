"""Edge cases of each mining option."""

import subprocess
import sys
from datetime import date, datetime
from decimal import Decimal

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy.stats import false_discovery_control, fisher_exact

import ppdm_duck as ppdm
from ppdm_duck.mining.context import MiningContext
from tests.helpers import naive
from tests.helpers.naive import create_rows, read_itemset_counts, read_rule_counts
from tests.mining import reference


@pytest.mark.parametrize("size", [40, 100])
@pytest.mark.parametrize("kind", ["closed", "maximal"])
def test_condensed_kinds_handle_two_long_equal_baskets(kind, size):
    rows, full_itemset = create_rows([range(size), range(size), [0]]), tuple(range(size))
    expected = {full_itemset: 2} | ({(0,): 3} if kind == "closed" else {})
    assert read_itemset_counts(ppdm.itemsets(rows, min_count=2, kind=kind)) == expected
    rules = read_rule_counts(ppdm.rules(rows, min_count=2, kind=kind, max_antecedent_len=1))
    assert len(rules) == size
    assert rules[(0,), full_itemset[1:]] == (2, 3, 2)
    with pytest.raises(ppdm.TooLargeError, match=r"max_consequent_len.*maximal.*generators"):
        ppdm.rules(rows, min_count=2, kind=kind)


def test_item_in_every_basket_is_not_a_generator(surface):
    actual = surface(
        "itemsets", create_rows([range(100), range(100), [0]]), min_count=2, kind="generators"
    )
    assert read_itemset_counts(actual) == {(item,): 2 for item in range(1, 100)}


def test_maximal_itemsets_are_mined_without_enumerating_closed_ones():
    baskets = [[item for item in range(80) if item != absent] for absent in range(80)]
    actual = ppdm.itemsets(create_rows(baskets), min_count=1, kind="maximal")
    assert sorted(actual["itemset"].to_list()) == sorted(baskets)


@pytest.mark.parametrize("kind", ["closed", "maximal", "generators"])
def test_deep_search_matches_reference(kind):
    baskets = naive.create_random_baskets(4, basket_count=70, items=range(11), max_len=40)
    actual = ppdm.itemsets(create_rows(baskets), min_count=3, kind=kind)
    assert read_itemset_counts(actual) == reference.mine_itemsets(baskets, 3, kind)


def test_top_k_breaks_ties_by_length_then_items(surface):
    rows = create_rows([range(100)] * 2)
    actual = surface("itemsets", rows, top_k=102)
    assert actual["itemset"].to_list()[-3:] == [[99], [0, 1], [0, 2]]
    assert list(read_rule_counts(surface("rules", rows, top_k=2))) == [((0,), (1,)), ((0,), (2,))]


def test_unknown_item_error_lists_nearest_spellings(surface):
    rows = create_rows([["milk", "tea"], ["Milk", "tea"]])
    with pytest.raises(ppdm.PpdmError, match=r'"milc" of exclude.*"Milk", "milk"'):
        surface("rules", rows, min_count=1, exclude=["tea", "milc"])
    assert surface("rules", rows, min_count=1, exclude="milc", missing="ignore").height == 4
    assert surface("rules", rows, min_count=1, contains=["tea", "x"], missing="ignore").is_empty()
    assert surface("rules", rows, min_count=2, consequent="milk").is_empty()


@pytest.mark.parametrize("absent", ["007", "7.0", 8])
def test_text_matches_integer_only_with_exact_spelling(surface, absent):
    rows = create_rows([[7, 9]])
    assert surface("rules", rows, min_count=1, consequent="7")["consequent"].to_list() == [[7]]
    with pytest.raises(ppdm.PpdmError, match="not in the data"):
        surface("rules", rows, min_count=1, consequent=absent)


@pytest.mark.parametrize(
    "items",
    [
        [date(2020, 1, 2), date(2021, 1, 1)],
        [datetime(2020, 1, 2, 3, 4), datetime(2021, 1, 1)],
        [Decimal("1.10"), Decimal("2.25")],
        [0.1, 2.0],
        [False, True],
        [2**62, 2**62 + 1],
        ["c'd \"", "牛奶, x"],
    ],
    ids=str,
)
def test_items_of_any_type_can_be_named(surface, items):
    actual = surface("rules", create_rows([items]), min_count=1, antecedent=[items[0]])
    assert actual["consequent"].to_list() == [[items[1]]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kind": "close"}, "closed"),
        ({"kind": "maximal", "top_k": 3, "min_count": None}, "threshold"),
        ({"top_k": 0}, "top_k"),
        ({"consequent": []}, "empty"),
        ({"contains": [["a"]]}, "list"),
        ({"min_lift": -1}, "min_lift"),
        ({"prune": True}, "redundant"),
        ({"min_antecedent_len": 3, "max_antecedent_len": 2}, "max_antecedent_len"),
        ({"measures": "levrage"}, "leverage"),
        ({"correction": "holm"}, "fisher"),
        ({"by": "item"}, "item column"),
        ({"by": "Lift"}, "Rename"),
    ],
)
def test_invalid_option_error_names_the_fix(options, message):
    with pytest.raises(ppdm.OptionError, match=message):
        ppdm.rules(create_rows("ab"), **{"min_count": 1} | options)


STORES = pl.DataFrame(
    {
        "Store Name": ["n", "n", "n", "s", "s", None, "s"],
        "day": [date(2020, 1, 1)] * 6 + [date(2020, 1, 2)],
        "basket": [1, 1, 2, 1, 1, 1, 3],
        "item": ["a", "b", "a", "a", None, "b", None],
    }
)


def test_group_columns_come_first_and_ids_may_repeat_across_groups(surface):
    stores = STORES.with_columns(till=pl.col("Store Name").fill_null("web"))
    options = {"basket": ["till", "basket"], "by": ["Store Name", "day"]}
    actual = surface("itemsets", stores, **options, min_support=0.6)
    assert actual.columns[:3] == ["Store Name", "day", "itemset"]
    day = date(2020, 1, 1)
    assert actual.rows() == [
        ("n", day, ["a"], 2, 1.0),
        ("s", day, ["a"], 1, 1.0),
        (None, day, ["b"], 1, 1.0),
    ]


def test_by_accepts_id_column_and_onehot_layout(surface):
    actual = surface("itemsets", STORES, basket=["day", "basket"], by="day", top_k=1)
    assert actual.rows() == [(date(2020, 1, 1), ["a"], 2, 1.0)]
    onehot = pl.DataFrame({"basket": [1, 2], "month": [1, 2], "a": [1, 0], "b": [0, 1]})
    actual = surface("itemsets", onehot, layout="onehot", by="month", min_count=1)
    assert actual.rows() == [(1, ["a"], 1, 1.0), (2, ["b"], 1, 1.0)]


def test_empty_input_preserves_schema(surface):
    options = {"by": "day", "top_k": 2, "kind": "closed", "consequent": "a", "measures": "all"}
    empty_result = surface("rules", STORES.clear(), **options)
    assert empty_result.is_empty()
    assert empty_result.schema == surface("rules", STORES, **options).schema


def test_unknown_by_column_is_rejected(surface):
    with pytest.raises(ppdm.PpdmError, match='no column "dai"'):
        surface("itemsets", STORES, by="dai", min_count=1)


def test_measures_are_computed_per_group(surface):
    rows = create_rows(naive.create_random_baskets(2)).with_columns(store=pl.col("basket") % 7 % 3)
    options = {"min_count": 3, "measures": ["conviction", "phi", "fisher"], "correction": "holm"}
    group_results = [
        ppdm.rules(group_rows, **options).insert_column(0, pl.lit(store, pl.Int64).alias("store"))
        for (store,), group_rows in rows.group_by("store")
    ]
    actual = surface("rules", rows, by="store", **options)
    assert_frame_equal(actual, pl.concat(group_results), check_row_order=False)


@pytest.mark.parametrize("correction", ["bonferroni", "bh", "none"])
@pytest.mark.parametrize(
    ("options", "weights"),
    [
        ({"max_len": 2}, {2: 1}),
        ({"max_len": 3, "antecedent": list("abd"), "consequent": list("bc")}, {2: 2, 3: 2}),
        ({"min_confidence": 0.9, "max_consequent_len": 1}, {2: 2, 3: 4}),
    ],
)
def test_p_values_are_corrected_for_rules_that_are_not_reported(options, weights, correction):
    baskets = naive.parse_baskets("abc*30 ab*9 d*25 de*8 e*9 ae z")
    actual = ppdm.rules(
        create_rows(baskets), min_count=5, measures="fisher", correction=correction, **options
    )
    possible = reference.mine_rules(["abcde"], **options)
    for length, weight in weights.items():
        layer = actual.filter(sum(pl.col(side).list.len() for side in actual.columns[:2]) == length)
        test_count = weight * sum(len(left + right) == length for left, right in possible)
        p_values = [
            fisher_exact([[n, a - n], [c - n, len(baskets) - a - c + n]], "greater").pvalue
            for n, a, c in read_rule_counts(layer).values()
        ]
        expected = {
            "none": p_values,
            "bonferroni": [min(p * test_count, 1) for p in p_values],
            "bh": false_discovery_control(p_values + [1] * (test_count - len(p_values))),
        }[correction][: layer.height]
        assert layer.height
        assert layer["p_adjusted"].to_list() == pytest.approx(expected, rel=1e-6, abs=0)


def test_plain_mining_does_not_import_optional_kernels():
    code = (
        "import sys, polars, ppdm_duck;"
        "ppdm_duck.rules(polars.DataFrame({'item': [[1, 2]]}), min_count=1);"
        "print(*sys.modules)"
    )
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert "kernels.mining.eclat" in loaded
    assert not any(
        f"kernels.mining.{name}" in loaded
        for name in ("condensed", "filtering", "constrained_rules")
    )


def test_infeasible_top_k_is_rejected_when_total_budget_is_exceeded(monkeypatch):
    monkeypatch.setattr("ppdm_duck.mining.top_k.RESULT_LIMIT", 5_000)
    mine, exceeded_limits = MiningContext.mine, []

    def mine_and_record(context, min_counts, length_range, limit):
        exceeded_limits.append(limit)
        rows = mine(context, min_counts, length_range, limit)
        exceeded_limits.pop()
        return rows

    monkeypatch.setattr(MiningContext, "mine", mine_and_record)
    data = pl.DataFrame({"item": [list({*range(14)} - {basket}) for basket in range(14)]})
    with pytest.raises(ppdm.TooLargeError, match="max_len"):
        ppdm.rules(data, top_k=1, min_lift=1.5)
    assert exceeded_limits == [5_000, 5_000]
    assert ppdm.rules(data, top_k=1, min_lift=1.5, max_len=3).is_empty()
