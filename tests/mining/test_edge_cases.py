"""Edge cases of mining on small inputs, through every interface."""

import tracemalloc

import polars as pl
import pytest

import ppdm_duck as ppdm
from tests.helpers import naive
from tests.helpers.naive import create_rows, read_itemset_counts, read_rule_counts

SPECIAL_ITEMS = ["a,b", "c'd", "x => y", "<b>", "牛奶", '=1+"1"']


def read_counts_by_text(result):
    return {"".join(itemset): count for itemset, count in read_itemset_counts(result).items()}


@pytest.mark.parametrize(
    ("spec", "options", "expected"),
    [
        ("ab*7 c*18", {"min_support": 0.28}, {"a": 7, "b": 7, "c": 18, "ab": 7}),
        ("ab a", {"min_support": 1}, {"a": 2}),
        ("ab a", {"min_count": 1}, {"a": 2, "b": 1, "ab": 1}),
        ("ab*2 ac", {"min_count": 2}, {"a": 3, "b": 2, "ab": 2}),
        ("aab b", {"min_count": 1}, {"a": 1, "b": 2, "ab": 1}),
        ("abc", {"min_count": 1, "min_len": 2, "max_len": 2}, {"ab": 1, "ac": 1, "bc": 1}),
    ],
    ids=["at threshold", "fraction", "count", "in every basket", "repeats", "lengths"],
)
def test_itemsets_handles_boundary_cases(surface, spec, options, expected):
    assert read_counts_by_text(surface("itemsets", create_rows(spec), **options)) == expected


def test_rule_exactly_at_min_confidence_is_included(surface):
    rules = surface("rules", create_rows("ab*4 a c"), min_count=1, min_confidence=0.8)
    assert read_rule_counts(rules)[("a",), ("b",)] == (4, 5, 4)


@pytest.mark.parametrize("min_support", [10, 0, -0.1])
def test_out_of_range_min_support_error_suggests_min_count(surface, min_support):
    with pytest.raises(ppdm.PpdmError, match="min_count"):
        surface("itemsets", create_rows("ab a"), min_support=min_support)


@pytest.mark.parametrize("spec", ["a b", ""])
@pytest.mark.parametrize(
    ("function", "options"), [("itemsets", {}), ("rules", {"min_confidence": 0})]
)
def test_empty_result_preserves_schema(surface, spec, function, options):
    empty_result = surface(function, create_rows(spec), min_support=0.9, **options)
    assert empty_result.is_empty()
    assert (
        empty_result.schema
        == surface(function, create_rows("ab"), min_support=0.9, **options).schema
    )


def test_null_item_is_ignored_but_its_basket_is_counted(any_kind):
    rows = create_rows([["a", None], ["a"], [None]])
    assert any_kind("itemsets", rows, min_count=1).rows() == [(["a"], 2, 2 / 3)]


def test_a_null_basket_is_an_error_with_column_and_count(surface):
    rows = pl.DataFrame({"order": [1, None, None], "item": list("abc")})
    with pytest.raises(ppdm.PpdmError, match='"order" is null in 2 row'):
        surface("itemsets", rows, basket="order", min_count=5)


def test_special_characters_in_items_and_column_names_are_supported(any_kind):
    rows = create_rows([SPECIAL_ITEMS, SPECIAL_ITEMS]).rename(
        {"basket": "order", "item": 'Item "Name"'}
    )
    actual = any_kind("itemsets", rows, basket="order", item='Item "Name"', min_count=2)
    assert read_itemset_counts(actual) == naive.mine_itemsets([SPECIAL_ITEMS] * 2, 2)


@pytest.mark.parametrize("extension", ["csv", "parquet"])
def test_special_characters_round_trip_through_files(run, extension):
    create_rows([SPECIAL_ITEMS] * 3).write_csv("orders.csv")
    run("itemsets", "orders.csv", "--min-count=3", "--min-len=6", f"--out=secrets.{extension}")
    hide_flags = ["--min-count=3", "--margin=0", f"--out=shared.{extension}"]
    assert run("hide", "orders.csv", f"--secrets=secrets.{extension}", *hide_flags)[0] == 0
    longest = ppdm.itemsets(f"shared.{extension}", min_count=1, min_len=6)
    assert read_itemset_counts(longest) == {tuple(sorted(SPECIAL_ITEMS)): 2}


def test_consequent_may_have_several_items(surface):
    rules = read_rule_counts(surface("rules", create_rows("abc*2"), min_count=1, min_confidence=1))
    assert len(rules) == 12
    assert (("a",), ("b", "c")) in rules


def test_memory_is_bounded_with_many_distinct_items(surface):
    unique_items = pl.DataFrame({"basket": range(100_000)}).with_columns(
        item=pl.format("i{}", "basket")
    )
    rows = pl.concat([unique_items, unique_items.with_columns(item=pl.lit("milk"))])
    surface("itemsets", create_rows("a"), min_count=1)  # loads the kernels
    tracemalloc.start()
    actual = surface("itemsets", rows, min_count=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert read_itemset_counts(actual) == {("milk",): 100_000}
    assert peak < 200 * rows.height


def test_too_many_itemsets_are_rejected(surface):
    rows = create_rows([range(40)] * 2)
    with pytest.raises(ppdm.PpdmError, match=r"max_len.*closed itemsets"):
        surface("itemsets", rows, min_count=2)
    assert surface("itemsets", rows, min_count=2, max_len=2).height == 40 + 40 * 39 // 2


def test_too_many_rules_are_rejected():
    with pytest.raises(ppdm.TooLargeError, match="max_consequent_len"):
        ppdm.rules(create_rows([range(17)]), min_count=1, min_confidence=1)


@pytest.mark.parametrize("extension", ["csv", "parquet"])
def test_basket_split_over_files_is_merged(tmp_path, extension):
    for item in "ab":
        getattr(create_rows(item), f"write_{extension}")(tmp_path / f"{item}.{extension}")
    assert read_counts_by_text(ppdm.itemsets(tmp_path / f"*.{extension}", min_support=1))["ab"] == 1


def test_basket_split_over_chunks_is_merged(in_python):
    rows = pl.concat([create_rows("a c"), create_rows("b")], rechunk=False)
    assert read_counts_by_text(in_python("itemsets", rows, min_count=1))["ab"] == 1


def test_unknown_option_is_rejected(surface):
    with pytest.raises((TypeError, ppdm.PpdmError)):
        surface("itemsets", create_rows("ab"), min_count=1, min_lenght=2)


def test_unknown_column_error_lists_existing_columns(surface):
    with pytest.raises(ppdm.PpdmError, match=r'"skuu".*"basket", "sku"'):
        surface("itemsets", create_rows("ab").rename({"item": "sku"}), item="skuu", min_count=1)
    with pytest.raises(ppdm.PpdmError, match='no column "order"'):
        surface("hide", create_rows("ab"), [["a"]], basket="order", min_count=1)
    with pytest.raises(ppdm.PpdmError, match='no column "sku"'):
        surface("hide", create_rows("ab"), [["a"]], item="sku", min_count=1)
