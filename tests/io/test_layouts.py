"""Every layout and table type gives the same patterns, and a release in the input's layout."""

from datetime import UTC, datetime, timedelta

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import ppdm_duck as ppdm
from tests.helpers import naive
from tests.helpers.naive import create_rows, read_itemset_counts

BASKETS = naive.create_random_baskets(0, items="abcd", basket_count=30)
ROWS = create_rows(BASKETS)
LISTS = ROWS.group_by("basket", maintain_order=True).agg("item")
ONEHOT = LISTS.select(
    "basket", *(pl.col("item").list.contains(item).alias(item) for item in "abcd")
)
HIDE_OPTIONS = {"min_count": 3, "seed": 1}


def convert_to_sets(table):
    if "item" not in table.columns:
        return [{name for name in "abcd" if row[name]} for row in table.to_dicts()]
    is_lists = table.schema["item"] == pl.List
    return list(map(set, table["item"].to_list())) if is_lists else naive.group_into_sets(table)


@pytest.mark.parametrize(
    ("table", "options"),
    [
        (LISTS, {}),
        (ONEHOT, {"layout": "onehot"}),
        (ONEHOT.cast(pl.Int8), {"layout": "onehot", "item": list("abcd")}),
    ],
    ids=["lists", "flags", "ones"],
)
def test_layouts_give_the_same_itemsets_and_release(any_kind, table, options):
    itemsets = any_kind("itemsets", table, min_count=3, **options)
    assert read_itemset_counts(itemsets) == naive.mine_itemsets(BASKETS, 3)
    released = any_kind("hide", table, [["a", "b"]], **HIDE_OPTIONS, **options)
    assert released.schema == table.schema
    assert convert_to_sets(released) == convert_to_sets(
        ppdm.hide(ROWS, [["a", "b"]], **HIDE_OPTIONS).data
    )


@pytest.mark.parametrize(("table", "layout"), [(LISTS, "lists"), (ONEHOT, "onehot")])
def test_row_index_is_basket_id_without_basket_column(in_python, in_sql, table, layout):
    expected = in_python("hide", table, [["a", "b"]], **HIDE_OPTIONS, layout=layout).drop("basket")
    table = table.drop("basket")
    assert in_python("hide", table, [["a", "b"]], **HIDE_OPTIONS, layout=layout).equals(expected)
    assert in_sql("hide", table, [["a", "b"]], **HIDE_OPTIONS, layout=layout, basket=None).equals(
        expected
    )


def test_lists_with_equal_ids_are_merged_and_empty_lists_count_as_baskets(surface):
    lists = pl.DataFrame({"basket": [1, 1, 2, 3], "item": [["a"], ["b"], [], None]})
    assert surface("itemsets", lists, min_count=1, min_len=2).rows() == [(["a", "b"], 1, 1 / 3)]


def test_basket_id_can_span_several_columns(any_kind):
    rows = ROWS.select(member=pl.col("basket") // 4, item="item", day=pl.col("basket") % 4)
    options = {"basket": ["member", "day"], "min_count": 3}
    assert read_itemset_counts(any_kind("itemsets", rows, **options)) == naive.mine_itemsets(
        BASKETS, 3
    )
    released = any_kind("hide", rows, [["a", "b"]], **options, margin=0)
    assert released.columns == rows.columns
    assert naive.count_support(naive.group_into_sets(released, ["member", "day"]), "ab") == 2


def test_release_has_only_named_columns_in_source_order(any_kind):
    rows = ROWS.select(qty=pl.lit(2, pl.Int16), item="item", email=pl.lit("x"), basket="basket")
    released = any_kind("hide", rows, [["a", "b"]], **HIDE_OPTIONS, keep=["qty"])
    assert released.schema == rows.drop("email").schema


def test_kept_columns_keep_types_that_sql_lacks():
    rows = ROWS.with_columns(
        at=pl.lit(datetime(2020, 1, 1, tzinfo=UTC), pl.Datetime("ns", "UTC")),
        took=pl.lit(timedelta(1), pl.Duration("ms")),
    )
    assert (
        ppdm.hide(rows, [["a", "b"]], **HIDE_OPTIONS, keep=["at", "took"]).data.schema
        == rows.schema
    )


def test_pandas_release_keeps_dtypes_and_resets_index():
    frame = ROWS.to_pandas().astype({"basket": "Int32", "item": "category"})
    original = frame.copy()
    released = ppdm.hide(frame, [["a"]], min_count=1).data
    assert released.index.equals(pd.RangeIndex(len(released)))
    assert released["basket"].dtype == "Int32"
    assert "a" not in released["item"].cat.categories
    assert frame.equals(original)


def test_arrow_release_keeps_types_and_drops_metadata():
    table = ROWS.to_arrow().cast(pa.schema({"basket": pa.int32(), "item": pa.string()}, {"a": "b"}))
    released = ppdm.hide(table, [["a", "b"]], **HIDE_OPTIONS).data
    assert released.schema.equals(table.schema.remove_metadata(), check_metadata=True)


def test_relation_release_uses_the_input_connection(connection):
    connection.execute(
        "create table lines as select uuid() basket, unnest(['a', 'b']) item from range(1)"
    )
    ppdm.hide(connection.table("lines"), [["a"]], min_count=1).data.to_table("shared")
    assert connection.table("shared").types == connection.table("lines").types
    assert connection.sql("show tables").fetchall() == [("lines",), ("shared",)]


def test_onehot_column_that_becomes_all_false_is_dropped():
    assert ppdm.hide(ONEHOT, [["a"]], layout="onehot", min_count=1).data.columns == [
        "basket",
        *"bcd",
    ]


def test_onehot_layout_rejects_non_binary_column(surface):
    with pytest.raises(ppdm.PpdmError, match=r"(?i)one-hot"):
        surface(
            "hide", ONEHOT.with_columns(customer=7), [["a", "b"]], layout="onehot", **HIDE_OPTIONS
        )


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (pd.DataFrame({"basket": [1, 1], "item": ["a", 7]}), {}, "mixes types"),
        (ROWS, {"layout": "lists"}, "needs lists of"),
        (LISTS, {"layout": "rows"}, "needs plain"),
        (ROWS, {"layout": "wide"}, "Choose one of"),
        (ROWS, {"layout": "lines"}, "for files"),
        (ROWS.drop("basket"), {}, 'no column "basket"'),
        (ROWS, {"basket": "item"}, "same column"),
        ({"basket": [1]}, {}, "not a table"),
    ],
)
def test_invalid_data_or_layout_is_rejected_with_cause(data, options, message):
    with pytest.raises(ppdm.PpdmError, match=message):
        ppdm.itemsets(data, min_count=1, **options)
