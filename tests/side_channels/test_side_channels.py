"""Kept columns that would reveal deletions, and the options that rewrite them."""

import random

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import ppdm_duck as ppdm
from ppdm_duck.engine.steps import create_empty_relation
from ppdm_duck.io.columns import ColumnOptions
from ppdm_duck.side_channels.options import ColumnRewriteOptions
from ppdm_duck.side_channels.proxy_columns import find_proxy_problems
from ppdm_duck.side_channels.public_rows import plan_public_rows

SECRETS = [["a", "b"]]
OPTIONS = {"min_count": 10, "method": "iga"}
LINE_NUMBER = pl.int_range(1, pl.len() + 1).over("basket")
ROW_INDEX = pl.int_range(pl.len())
TOTAL = (pl.col("qty") * pl.col("price")).sum().over("basket").round(2)
IS_INCONSISTENT = pl.col("basket") % 10 == 0


def generate_orders(basket_count=60):
    """Return orders of which every other contains the secret, never on its last line."""
    generator = random.Random(0)
    rows = [
        (basket, item, generator.randint(1, 4), 0.37 * (ord(item) - 90))
        for basket in range(basket_count)
        for item in ["a", "b"][: 2 - basket % 2]
        + generator.sample("cdefghij", generator.randint(1, 4))
    ]
    return pl.DataFrame(rows, schema=["basket", "item", "qty", "price"], orient="row")


def hide_keeping_all(surface, rows, **options):
    keep = [name for name in rows.columns if name not in ("basket", "item")]
    return surface("hide", rows, SECRETS, **OPTIONS, keep=keep, **options)


def find_baskets(rows, condition):
    return set(rows.filter(condition)["basket"])


def test_rewrites_remove_the_marks_of_edited_baskets(surface):
    rows = generate_orders().with_columns(line=LINE_NUMBER, total=TOTAL)
    edits = ppdm.hide(rows, SECRETS, **OPTIONS).edits
    unchecked = ppdm.drop(rows, edits, keep=rows.columns[2:])
    released = hide_keeping_all(surface, rows, renumber=["line"], recompute=["total"])
    assert edits.height > 20
    for is_mismatch in (pl.col("line") != LINE_NUMBER, pl.col("total") != TOTAL):
        assert find_baskets(unchecked, is_mismatch) == set(edits["basket"])
        assert find_baskets(released, is_mismatch) == set()
    assert_frame_equal(released.drop("line", "total"), unchecked.drop("line", "total"))


def test_error_names_column_and_fix_on_every_surface(surface):
    with pytest.raises(ppdm.PpdmError, match=r'(?s)"line".*renumber='):
        hide_keeping_all(surface, generate_orders().with_columns(line=LINE_NUMBER))
    with pytest.raises(ppdm.PpdmError, match=r'(?s)"total".*"qty".*"price".*recompute='):
        hide_keeping_all(surface, generate_orders().with_columns(total=TOTAL))


@pytest.mark.parametrize(
    "numbering",
    [
        (LINE_NUMBER - 1).cast(pl.UInt8),
        LINE_NUMBER * 10,
        LINE_NUMBER.cast(pl.Float32),
        LINE_NUMBER.cast(pl.String).cast(pl.Categorical),
        pl.col("basket") * 100 + LINE_NUMBER,
        ROW_INDEX + 2**60,
        ROW_INDEX * 5 + 3,
    ],
    ids=["from 0", "by 10", "float", "text", "own start", "long row id", "row id by 5"],
)
def test_numberings_are_refused_and_renumbered_with_original_start_and_step(in_python, numbering):
    rows = generate_orders().with_columns(number=numbering)
    with pytest.raises(ppdm.DataError, match='"number" numbers the'):
        hide_keeping_all(in_python, rows)
    released = hide_keeping_all(in_python, rows, renumber="Number")
    assert_frame_equal(released, released.with_columns(number=numbering))


def test_renumbering_follows_the_old_numbers_and_keeps_the_order_of_rows(surface):
    rows = (
        generate_orders()
        .with_columns(line=LINE_NUMBER, id=ROW_INDEX)
        .sample(fraction=1, shuffle=True, seed=0)
    )
    remaining = ppdm.drop(rows, ppdm.hide(rows, SECRETS, **OPTIONS).edits, keep=rows.columns[2:])
    expected = remaining.with_columns(
        pl.col("line").rank("ordinal").over("basket").cast(pl.Int64),
        pl.col("id").rank("ordinal").cast(pl.Int64) - 1,
    )
    assert_frame_equal(hide_keeping_all(surface, rows, renumber=["line", "id"]), expected)


@pytest.mark.parametrize(
    "total",
    [
        pl.len().over("basket"),
        pl.col("qty").sum().over("basket").cast(pl.String),
        TOTAL.cast(pl.Decimal(9, 2)),
        TOTAL.cast(pl.Float32),
        pl.when(pl.col("basket") % 3 > 0).then(TOTAL),
    ],
    ids=["lines", "sum as text", "decimal", "float", "with nulls"],
)
def test_totals_are_refused_and_recomputed_in_their_own_type(in_python, total):
    rows = generate_orders().with_columns(total=total)
    with pytest.raises(ppdm.DataError, match="recompute="):
        hide_keeping_all(in_python, rows)
    released = hide_keeping_all(in_python, rows, recompute="total")
    assert_frame_equal(released, released.with_columns(total=total))


def test_total_of_rounded_lines_is_refused(in_python):
    rounded = (pl.col("qty") * pl.col("price")).round(2).sum().over("basket")
    rows = generate_orders().with_columns(pl.col("price") / 7).with_columns(total=rounded)
    with pytest.raises(ppdm.DataError, match='"total" is the sum'):
        hide_keeping_all(in_python, rows)


def test_inconsistent_baskets_do_not_prevent_detection_or_rewriting(in_python):
    rows = generate_orders(800).with_columns(
        line=LINE_NUMBER + IS_INCONSISTENT * LINE_NUMBER**2, total=TOTAL + IS_INCONSISTENT * 5
    )
    with pytest.raises(ppdm.DataError, match='"line"'):
        hide_keeping_all(in_python, rows, recompute="total")
    with pytest.raises(ppdm.DataError, match='"total"'):
        hide_keeping_all(in_python, rows, renumber="line")
    released = hide_keeping_all(in_python, rows, renumber="line", recompute="total")
    assert_frame_equal(released, released.with_columns(line=LINE_NUMBER, total=TOTAL))


def test_nothing_is_refused_when_nothing_was_deleted(surface):
    rows = generate_orders().with_columns(
        line=LINE_NUMBER + IS_INCONSISTENT * LINE_NUMBER**2,
        id=ROW_INDEX,
        total=TOTAL + IS_INCONSISTENT,
    )
    released = surface("hide", rows, SECRETS, min_count=500, method="iga", keep=rows.columns[2:])
    assert_frame_equal(released, rows)


def test_ordinary_columns_pass(surface):
    basket = pl.col("basket")
    rows = generate_orders().with_columns(
        store=basket % 3 + 1,
        customer=basket + 500,
        day=pl.date(2024, 1, basket % 28 + 1),
        refund=0.0,
        discount=IS_INCONSISTENT * 0.5,
        ratio=pl.col("qty") / (basket % 2) * 0,
        tags=pl.concat_list("item"),
        fingerprint=ROW_INDEX.hash().reinterpret(signed=True),
    )
    assert hide_keeping_all(surface, rows).columns == rows.columns


def test_columns_may_have_any_name(in_python, in_sql):
    names = {"qty": "position", "price": "text", "line": "it's {a} $line", "total": "Name"}
    rows = generate_orders().with_columns(line=LINE_NUMBER, total=TOTAL).rename(names)
    for surface in (in_python, in_sql):
        released = hide_keeping_all(surface, rows, renumber=[names["line"]], recompute=["Name"])
        released = released.rename({new: old for old, new in names.items()})
        assert_frame_equal(released, released.with_columns(line=LINE_NUMBER, total=TOTAL))


def test_rewriting_an_empty_table_changes_nothing(in_python):
    rows = generate_orders().with_columns(line=LINE_NUMBER, total=TOTAL).clear()
    released = hide_keeping_all(
        in_python, rows, renumber="line", recompute="total", missing="ignore"
    )
    assert_frame_equal(released, rows)


def test_few_baskets_are_not_refused_but_can_be_rewritten(in_python):
    rows = generate_orders(4).with_columns(line=LINE_NUMBER, total=TOTAL)
    options = {"min_count": 1, "keep": rows.columns[2:]}
    assert find_baskets(in_python("hide", rows, SECRETS, **options), pl.col("total") != TOTAL)
    released = in_python("hide", rows, SECRETS, **options, renumber="line", recompute="total")
    assert_frame_equal(released, released.with_columns(line=LINE_NUMBER, total=TOTAL))


@pytest.mark.parametrize("name", ["python", "sql"])
def test_list_length_counts_as_line_count(request, name):
    surface = request.getfixturevalue(f"in_{name}")
    lists = (
        generate_orders().group_by("basket", maintain_order=True).agg("item", "qty", lines=pl.len())
    )
    with pytest.raises(ppdm.DataError, match='"qty" is a list as long as its basket'):
        hide_keeping_all(surface, lists, recompute=["lines"])
    rows = lists.select("item", "lines")
    with pytest.raises(ppdm.DataError, match='"lines" counts the lines'):
        hide_keeping_all(surface, rows, basket=None)
    released = hide_keeping_all(surface, rows, basket=None, recompute=["lines"])
    assert released["lines"].to_list() == released["item"].list.len().to_list()


def test_onehot_flag_count_counts_as_line_count(surface):
    flags = (
        generate_orders().with_columns(is_set=True).pivot("item", index="basket", values="is_set")
    )
    count = pl.sum_horizontal(*"abcdefghij")
    rows = flags.fill_null(False).with_columns(lines=count)
    options = {"layout": "onehot", "keep": ["lines"], "recompute": ["lines"]}
    released = surface("hide", rows, SECRETS, **OPTIONS, **options)
    assert released["lines"].sum() < rows["lines"].sum()
    assert_frame_equal(released, released.with_columns(lines=count))


def test_error_names_column_that_cannot_be_rewritten(surface):
    rows = generate_orders().with_columns(total=TOTAL, day=pl.date(2024, 1, 1)).drop("price")
    with pytest.raises(ppdm.PpdmError, match='recompute names "total"'):
        hide_keeping_all(surface, rows, recompute=["total"])
    with pytest.raises(ppdm.PpdmError, match='renumber names "day"'):
        hide_keeping_all(surface, rows.drop("total"), renumber=["day"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"renumber": ["line"]}, 'renumber names "line", which is not a kept'),
        ({"recompute": ["basket"]}, 'recompute names "basket", which is not a kept'),
        ({"renumber": ["qty"], "recompute": ["QTY"]}, 'both name "qty"'),
    ],
)
def test_rewrite_options_reject_invalid_column_names(in_python, in_sql, options, message):
    for surface in (in_python, in_sql):
        with pytest.raises(ppdm.OptionError, match=message):
            hide_keeping_all(surface, generate_orders(), **options)


def test_without_kept_columns_no_step_is_added():
    rows = create_empty_relation(basket="bigint", item="varchar")
    assert plan_public_rows(rows, rows, ColumnOptions(), ColumnRewriteOptions()) == (rows, [])
    assert find_proxy_problems(None, None, ColumnOptions(), None, None) == []


def generate_labeled_orders(new_code):
    """Return orders in which half the lines of "b" have `new_code` and an uppercase label."""
    is_recoded = (pl.col("item") == "b") & (pl.col("basket") % 4 == 0)
    description = "product " + pl.col("item")
    return generate_orders().with_columns(
        item=pl.when(is_recoded).then(pl.lit(new_code, pl.String)).otherwise("item"),
        label=pl.when(is_recoded).then(description.str.to_uppercase() + " ").otherwise(description),
    )


@pytest.mark.parametrize("new_code", ["b2", None])
def test_proxy_column_that_exposes_a_secret_is_refused(surface, new_code):
    with pytest.raises(ppdm.PpdmError, match='"label" stands for the item') as error:
        hide_keeping_all(surface, generate_labeled_orders(new_code))
    assert "product" not in str(error.value).lower()


def test_proxy_column_that_exposes_no_secret_passes(surface):
    released = hide_keeping_all(surface, generate_labeled_orders("b"))
    assert released["label"].n_unique() >= 10


def test_category_is_not_a_proxy_column(in_python):
    rows = generate_labeled_orders("b2").with_columns(label=pl.col("item") < "f")
    assert hide_keeping_all(in_python, rows).height < rows.height
