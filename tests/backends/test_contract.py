"""One contract for every engine: the same rows, the same errors, and an unchanged catalog."""

import datetime
import random
from decimal import Decimal

import polars as pl
import pytest

import ppdm_duck as ppdm
from ppdm_duck.hiding.methods import METHODS
from tests.helpers import naive
from tests.helpers.engines import create_engine_call, mark_server_engines
from tests.helpers.naive import count_support, create_random_baskets, create_rows, group_into_sets

LIVE_ENGINES = mark_server_engines("polars", "duckdb", "postgres", "spark")
SCRIPT_ENGINES = mark_server_engines("duckdb-script", "postgres-script")
# Danish, the collation of the tests' PostgreSQL, sorts aa last and a before B.
SPECIAL_ITEMS = ["a,b", "c'd", "x => y", "<b>", "牛奶", "aa", "B", "a", "", 'q"\\', "${x}", ":y %s"]


@pytest.fixture(params=LIVE_ENGINES)
def call_live(request):
    return create_engine_call(request, request.param)


@pytest.fixture(params=LIVE_ENGINES + SCRIPT_ENGINES)
def call_engine(request):
    return create_engine_call(request, request.param)


@pytest.fixture(params=[*LIVE_ENGINES, *SCRIPT_ENGINES, *mark_server_engines("spark-script")])
def call_any_engine(request):
    """A script for Spark writes a table at entry step, and so is too slow for every test."""
    return create_engine_call(request, request.param)


def assert_rows_equal(rows, expected):
    assert rows.columns == expected.columns
    assert sorted(rows.rows(), key=repr) == sorted(expected.rows(), key=repr)


def read_itemset_counts(itemsets):
    return {"".join(itemset): count for itemset, count in itemsets["itemset", "count"].rows()}


def create_special_rows(seed=0):
    generator = random.Random(seed)
    baskets = [generator.sample(SPECIAL_ITEMS, generator.randint(2, 6)) for _ in range(60)]
    return create_rows(baskets).rename({"basket": "order", "item": "Item Name"})


SPECIAL_COLUMNS = {"basket": "order", "item": "Item Name"}


@pytest.mark.parametrize(
    ("baskets", "options", "expected"),
    [
        ("ab*7 c*18", {"min_support": 0.28}, {"a": 7, "b": 7, "c": 18, "ab": 7}),
        ("a b", {"min_support": 0.9}, {}),
        ("ab*2 ac", {"min_count": 2}, {"a": 3, "b": 2, "ab": 2}),
        ("aab b", {"min_count": 1}, {"a": 1, "b": 2, "ab": 1}),
    ],
)
def test_mining_edge_cases(call_engine, baskets, options, expected):
    assert (
        read_itemset_counts(call_engine("itemsets", create_rows(baskets), max_len=2, **options))
        == expected
    )


def test_null_item_is_ignored_but_its_basket_is_counted(call_engine):
    rows = pl.DataFrame({"basket": [1, 1, 2, 3], "item": ["a", None, "a", None]})
    assert call_engine("itemsets", rows, min_count=1, max_len=1).rows() == [(["a"], 2, 2 / 3)]


def test_null_basket_id_raises_data_error(call_any_engine):
    rows = pl.DataFrame({"basket": [1, None, None], "item": ["a", "b", "c"]})
    with pytest.raises(ppdm.DataError, match="is null in 2 row"):
        call_any_engine("itemsets", rows, min_count=1, max_len=1)


def test_rules_of_empty_table_have_the_local_schema(call_live):
    rows = create_rows("ab").clear()
    assert call_live("rules", rows, min_count=1).schema == ppdm.rules(rows, min_count=1).schema


def test_rules_include_confidence_equal_to_min_confidence(call_engine):
    rules = call_engine(
        "rules", create_rows("ab*4 a c"), min_count=1, min_confidence=0.8, max_len=2
    )
    assert sorted(rules["antecedent", "consequent"].rows()) == [(["a"], ["b"]), (["b"], ["a"])]


def test_rules_support_special_characters(call_any_engine):
    options = {**SPECIAL_COLUMNS, "min_count": 3, "min_confidence": 0.3, "max_len": 3}
    assert_rows_equal(
        call_any_engine("rules", create_special_rows(), **options),
        ppdm.rules(create_special_rows(), **options),
    )


def test_long_integer_itemsets_match_brute_force(call_engine):
    baskets = [
        [ord(item) - 92 for item in basket] for basket in create_random_baskets(4, basket_count=60)
    ]
    result = call_engine("itemsets", create_rows(baskets), min_count=3, max_len=5)
    expected = naive.mine_itemsets([set(basket) for basket in baskets], 3, max_len=5)
    assert {tuple(itemset): n for itemset, n in result["itemset", "count"].rows()} == expected


def test_too_many_itemsets_raise_too_large_error(call_live):
    with pytest.raises(ppdm.TooLargeError, match="max_len"):
        call_live("itemsets", create_rows([list(range(40))] * 2), min_count=2)


def test_unknown_column_error_lists_existing_columns(call_live):
    with pytest.raises(ppdm.DataError, match=r'"skuu".*"basket", "item"'):
        call_live("itemsets", create_rows("ab"), item="skuu", min_count=1)


@pytest.mark.parametrize("function", ["support", "inverted_file"])
def test_counting_supports_special_characters(call_live, function):
    patterns = [SPECIAL_ITEMS[:2], SPECIAL_ITEMS[2:5], SPECIAL_ITEMS[8:10], SPECIAL_ITEMS[10:]]
    expected = getattr(ppdm, function)(create_special_rows(), patterns, **SPECIAL_COLUMNS)
    assert (
        call_live(function, create_special_rows(), patterns, **SPECIAL_COLUMNS).rows()
        == expected.rows()
    )


def test_hide_and_audit_support_special_characters(call_any_engine):
    rows, secrets = (
        create_special_rows(),
        [SPECIAL_ITEMS[:2], SPECIAL_ITEMS[3:5], SPECIAL_ITEMS[5:7], SPECIAL_ITEMS[9:11]],
    )
    options = {**SPECIAL_COLUMNS, "min_support": 0.05}
    released = call_any_engine("hide", rows, secrets, method="swa", **options)
    assert_rows_equal(released, ppdm.hide(rows, secrets, method="swa", **options).data)
    columns = ["hidden", "threshold", "count_before", "count_after"]
    leaky_release = pl.concat([released, rows.filter(pl.col("Item Name").is_in(SPECIAL_ITEMS[:2]))])
    expected = ppdm.audit(rows, leaky_release, secrets, **options).secrets[columns]
    assert expected["hidden"].to_list() == [False, True, True, True]
    assert_rows_equal(
        call_any_engine("audit", rows, leaky_release, secrets, **options)[columns], expected
    )


def test_search_gives_the_same_release(call_live):
    baskets = create_random_baskets(3, basket_count=120)
    secrets = [
        list(entry) for entry in naive.mine_itemsets(baskets, 9, max_len=2) if len(entry) == 2
    ][:3]
    released = call_live("hide", create_rows(baskets), secrets, min_count=6)
    assert_rows_equal(released, ppdm.hide(create_rows(baskets), secrets, min_count=6).data)
    assert all(count_support(group_into_sets(released), secret) < 6 for secret in secrets)


@pytest.mark.parametrize("name", mark_server_engines("postgres", "spark", "postgres-script"))
@pytest.mark.parametrize("method", [name for name, entry in METHODS.items() if entry.is_portable])
def test_every_portable_method_gives_the_same_release(request, name, method):
    rows, secrets = (
        create_special_rows(1),
        [SPECIAL_ITEMS[5:7], SPECIAL_ITEMS[6:8], SPECIAL_ITEMS[:3]],
    )
    options = {**SPECIAL_COLUMNS, "min_count": 2, "method": method}
    released = create_engine_call(request, name)("hide", rows, secrets, **options)
    assert_rows_equal(released, ppdm.hide(rows, secrets, **options).data)


@pytest.mark.parametrize(
    ("baskets", "secrets", "options", "expected_count"),
    [
        ("ab*9 c*91", [["a", "b"]], {"min_support": 0.07}, 6),
        ("a*30 b*70", [["a"]], {"min_support": 0.2}, 17),
        ("aabbc*9 c*9", [["a", "b"], ["a", "b", "c"], ["b", "a"]], {"min_count": 4}, 3),
    ],
)
def test_hiding_edge_cases(call_engine, baskets, secrets, options, expected_count):
    options = {**options, "margin": 0, "method": "iga"}
    released = call_engine("hide", create_rows(baskets), secrets, **options)
    assert_rows_equal(released, ppdm.hide(create_rows(baskets), secrets, **options).data)
    assert count_support(group_into_sets(released), secrets[0]) == expected_count


def test_hide_deletes_every_variant_of_a_secret_item(call_engine):
    rows = create_rows([["É", "x"], ["é ", "x"], ["é", "x", "É"]] * 3)
    released = call_engine("hide", rows, [["é"]], min_count=1, method="iga")
    assert set(released["item"]) == {"x"}


def test_unknown_secret_item_raises_secret_error(call_engine):
    with pytest.raises(ppdm.SecretError, match='"z" is not in the data'):
        call_engine("hide", create_rows("ab*3"), [["a", "z"]], min_count=2, method="iga")


def test_exceeding_max_deletions_raises_budget_error(call_engine):
    with pytest.raises(ppdm.BudgetError, match="max_deletions"):
        call_engine(
            "hide", create_rows("ab*9"), [["a", "b"]], min_count=2, method="iga", max_deletions=3
        )


def test_composite_basket_id_applies_constraints_per_group(call_engine):
    shops = pl.Series(["it's, north", "south ", "west"])
    rows = create_rows("ab*40 ac*20 c*30").select(
        shop=pl.lit(shops).gather(pl.col("basket") % 3),
        day=datetime.date(2020, 1, 1) + pl.duration(days=pl.col("basket") // 3),
        item="item",
    )
    options = {"basket": ["shop", "day"], "min_support": 0.2, "method": "swa"}
    expected = ppdm.hide(rows, [["a", "b"]], **options).data
    assert_rows_equal(call_engine("hide", rows, [["a", "b"]], **options), expected)


def test_kept_columns_keep_their_values(call_live):
    rows = create_rows("abc*20 ac*20").with_columns(
        price=pl.Series([Decimal("1.50"), Decimal("0.25")] * 50),
        store=pl.format("store {}", pl.col("basket") % 2),
        customer=pl.lit("private"),
    )
    options = {"keep": ["price", "store"], "min_support": 0.2, "cost": "price"}
    assert_rows_equal(
        call_live("hide", rows, [["a", "b"]], **options),
        ppdm.hide(rows, [["a", "b"]], **options).data,
    )


@pytest.mark.parametrize(
    ("column", "expected_message"),
    [
        (pl.int_range(pl.len()).over("basket"), "numbers the lines"),
        (pl.len().over("basket").cast(pl.Int64), "kept column"),
        (pl.col("item").replace("d", "b") + " description", "stands for the item"),
    ],
)
def test_hide_rejects_kept_column_that_reveals_the_secret(call_live, column, expected_message):
    rows = create_rows("abc*20 abce*10 adc*30").with_columns(extra=column)
    with pytest.raises(ppdm.PpdmError, match=expected_message):
        call_live("hide", rows, [["a", "b"]], keep=["extra"], min_count=10, method="iga")


@pytest.mark.parametrize(
    "options",
    [{"kind": "closed"}, {"top_k": 5}, {"consequent": ["a"], "measures": ["phi"]}],
    ids=str,
)
def test_mining_options_match_local_results(call_live, options):
    rows, options = (
        create_rows(create_random_baskets(2, basket_count=40)),
        {"min_count": 9, **options},
    )
    assert_rows_equal(call_live("rules", rows, **options), ppdm.rules(rows, **options))


@pytest.mark.parametrize(
    "options", [{"taxonomy": pl.DataFrame({"item": ["a"], "parent": ["x"]})}, {"layout": "table"}]
)
@pytest.mark.parametrize("name", mark_server_engines("postgres", "spark"))
def test_warehouse_rejects_taxonomy_and_table_layout(request, name, options):
    call_live = create_engine_call(request, name)
    with pytest.raises(
        ppdm.OptionError, match=r"taxonomy is not supported on|requires layout=.rows."
    ):
        call_live("itemsets", create_rows("ab"), min_count=1, **options)
    with pytest.raises(
        ppdm.OptionError, match=r"taxonomy is not supported on|requires layout=.rows."
    ):
        call_live("hide", create_rows("ab"), [["a"]], min_count=1, **options)


def test_matrix_method_edits_baskets_without_a_secret(call_live):
    rows, secrets = create_rows("abc*10 abd*5 acd*5 bcd*5"), [["a", "b", "c"]]
    options = {"min_count": 5, "method": "hidden_first"}
    expected = ppdm.hide(rows, secrets, **options)
    assert expected.edits.height == 15
    assert_rows_equal(call_live("hide", rows, secrets, **options), expected.data)


def test_max_cost_limits_the_total_cost(call_live):
    rows = create_rows("abc*20 ac*20").with_columns(price=0.25)
    options = {"min_count": 11, "margin": 0, "cost": "price"}
    assert call_live("hide", rows, [["a", "b"]], max_cost=2.5, **options).height == 90
    with pytest.raises(ppdm.BudgetError, match=r"take 2\.50* in cost"):
        call_live("hide", rows, [["a", "b"]], max_cost=2.4, **options)
