"""Kept columns whose relation to a basket's lines would mark the edited baskets."""

import random

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import ppdm_duck as ppdm
from tests.side_channels.shop import COUNTRIES, LINE_COUNT, SECRET, SUBTOTAL, generate_orders

OPTIONS = {"min_count": 40, "method": "iga"}
ORDERS = generate_orders()
AMOUNT = pl.col("qty") * pl.col("price")
LINE_INDEX = pl.int_range(pl.len()).over("basket")
TAX = pl.col("country").replace_strict(COUNTRIES, [1.19, 1.2, 1.27, 1.17, 1.25, 1.0])
SHIPPING = pl.when(SUBTOTAL < 90).then(4.95).otherwise(0)
LINE_DISCOUNT = (pl.int_range(pl.len()).hash(1) % 4) / 10


def hide_with_column(surface, column, keep=("qty", "price"), rows=ORDERS, **options):
    rows = rows.with_columns(extra=column)
    return surface("hide", rows, [SECRET], **OPTIONS, keep=[*keep, "extra"], **options)


def test_total_with_tax_is_refused_or_recomputed(surface):
    total = (1.2 * SUBTOTAL).round(2)
    with pytest.raises(ppdm.PpdmError, match=r'(?s)"extra".*"qty".*"price".*recompute='):
        hide_with_column(surface, total)
    released = hide_with_column(surface, total, recompute=["extra"])
    assert released.height < ORDERS.height
    assert_frame_equal(released, released.with_columns(extra=total))


@pytest.mark.parametrize(
    "total",
    [
        (SUBTOTAL + 4.95).round(2),
        (0.9 * SUBTOTAL + 3).round(3),
        (-0.1 * SUBTOTAL).round(4),
        (120 * SUBTOTAL).round().cast(pl.Int64),
        LINE_COUNT + 1,
        2 * LINE_COUNT - 1,
    ],
    ids=["shipping", "discount and shipping", "negative", "cents", "count + 1", "count * 2 - 1"],
)
def test_multiple_and_offset_are_recomputed_exactly(in_python, total):
    with pytest.raises(ppdm.DataError, match=r'"extra" follows .*recompute=\["extra"\]'):
        hide_with_column(in_python, total)
    released = hide_with_column(in_python, total, recompute="extra")
    assert_frame_equal(released, released.with_columns(extra=total), abs_tol=1e-9, rel_tol=0)


@pytest.mark.parametrize(
    ("column", "keep"),
    [
        (SUBTOTAL + SHIPPING, []),
        (SUBTOTAL * TAX, []),
        (SUBTOTAL * TAX + SHIPPING, ["country"]),
        (SUBTOTAL + pl.col("fee"), ["fee"]),
        (SUBTOTAL * TAX + pl.col("fee"), ["fee"]),
        (SUBTOTAL + pl.col("fee") / 5, []),
        (SUBTOTAL * (1 - pl.col("fee") / 250), []),
        (pl.when(pl.col("basket") % 4 == 0).then(0.1 * SUBTOTAL).otherwise(0), []),
        (SHIPPING, []),
        (pl.col("price").mean().over("basket"), []),
        (pl.col("price").min().over("basket"), []),
        (AMOUNT.cum_sum().over("basket"), []),
        ((1.2 * AMOUNT).cum_sum(), []),
        (AMOUNT.cum_sum(reverse=True).over("basket"), []),
        (100 * AMOUNT / SUBTOTAL, []),
    ],
    ids=[
        "free shipping over an amount",
        "tax per country",
        "tax per country and shipping",
        "kept shipping",
        "tax per country and kept shipping",
        "unkept shipping",
        "unkept discount",
        "discount in some baskets",
        "shipping alone",
        "mean",
        "minimum",
        "running total",
        "running total of the table",
        "remaining amount",
        "percentage of the total",
    ],
)
def test_irreparable_relation_is_refused_without_offering_recompute(in_python, column, keep):
    column, keep = column.round(2), ["qty", "price", *keep]
    with pytest.raises(ppdm.DataError, match='The kept column "extra"') as error:
        hide_with_column(in_python, column, keep)
    assert "recompute" not in str(error.value)
    with pytest.raises(ppdm.DataError, match='recompute names "extra"'):
        hide_with_column(in_python, column, keep, recompute="extra")


def test_total_with_line_discounts_is_refused(in_python):
    rows = ORDERS.with_columns(discount=LINE_DISCOUNT)
    total = (AMOUNT * (1 - pl.col("discount"))).sum().over("basket").round(2)
    with pytest.raises(ppdm.DataError, match='"extra" follows'):
        hide_with_column(in_python, total, ["qty", "price", "discount"], rows)


def test_balance_is_refused_beside_the_previous_balance(in_python):
    rows = ORDERS.with_columns(previous=pl.col("fee") * 1000)
    with pytest.raises(ppdm.DataError, match=r'"extra" follows .*"previous"'):
        hide_with_column(
            in_python, pl.col("previous") - SUBTOTAL, ["qty", "price", "previous"], rows
        )


def test_recomputed_subtotal_does_not_mask_the_total(in_python):
    rows = ORDERS.with_columns(subtotal=SUBTOTAL.round(2))
    keep = ["qty", "price", "subtotal", "fee"]
    with pytest.raises(ppdm.DataError, match='"extra" follows'):
        hide_with_column(in_python, SUBTOTAL + pl.col("fee"), keep, rows, recompute="subtotal")


def test_total_is_found_among_many_columns(in_python):
    generator = random.Random(0)
    noise = {f"noise {n}": [generator.random() for _ in range(ORDERS.height)] for n in range(30)}
    rows = ORDERS.hstack(pl.DataFrame(noise))
    with pytest.raises(ppdm.DataError, match='"extra" follows the sum of "qty" times "price" in'):
        hide_with_column(in_python, (1.07 * SUBTOTAL).round(2), [*noise, "qty", "price"], rows)


def test_field_on_the_first_line_is_refused_until_it_is_on_every_line(surface):
    with pytest.raises(ppdm.PpdmError, match=r'(?s)"extra".*only\s+one\s+line.*every\s+line'):
        hide_with_column(surface, pl.when(LINE_INDEX == 0).then("country"), [])
    assert hide_with_column(surface, pl.col("country"), [])["extra"].null_count() == 0


@pytest.mark.parametrize(
    "column",
    [
        pl.when(LINE_INDEX == LINE_COUNT - 1).then("country"),
        pl.when(LINE_INDEX == 0).then("country").otherwise(pl.lit("")),
        pl.when(LINE_INDEX == 0).then("country").otherwise(pl.lit("-")),
        pl.when(LINE_INDEX == 0).then("fee").otherwise(0),
        pl.when(LINE_INDEX == 0, pl.col("basket") % 2 == 0).then("country"),
        pl.when(LINE_INDEX == 0).then(SUBTOTAL),
        LINE_INDEX == 0,
    ],
    ids=["last line", "empty text", "dash", "zero", "optional", "total", "flag"],
)
def test_other_single_line_fields_are_refused(in_python, column):
    with pytest.raises(ppdm.DataError, match='"extra" has its value on only one line') as error:
        hide_with_column(in_python, column)
    assert "recompute" not in str(error.value)


def test_single_line_field_passes_if_no_basket_loses_it(in_python):
    rows = ORDERS.sort("basket", pl.col("item").is_in(SECRET))
    released = hide_with_column(in_python, pl.when(LINE_INDEX == 0).then("country"), rows=rows)
    assert released.height < rows.height
    assert released["extra"].count() == rows["basket"].n_unique()


@pytest.mark.parametrize("basket_count", [110, 1500])
def test_columns_that_mark_no_basket_pass(in_python, basket_count):
    rows = generate_orders(basket_count).sort("basket", "item")
    rows = rows.with_columns(
        amount=AMOUNT,
        line_tax=(0.2 * AMOUNT * (pl.col("price") > 15)).round(2),
        discount=LINE_DISCOUNT,
        deposit=pl.when(pl.col("item") == SECRET[0]).then(0.25),
        note=pl.when(pl.int_range(pl.len()).hash(2) % 9 == 0).then(pl.lit("gift")),
        rate=TAX,
        store=pl.col("basket").hash(3) % 4,
    )
    keep = rows.columns[2:]
    released = in_python("hide", rows, [SECRET], min_support=0.1, method="iga", keep=keep)
    assert released.columns == rows.columns
    assert released.height < rows.height


def test_small_ledger_run_is_checked_against_the_whole_source():
    rows = ORDERS.with_columns(total=(1.2 * SUBTOTAL).round(2))
    has_secret = pl.col("item").is_in(SECRET).any().over("basket")
    options = {"min_support": 0.005, "keep": ["qty", "price", "total"], "missing": "ignore"}
    published = rows.filter(~has_secret)
    first = ppdm.hide(published, [SECRET], **options)
    added = rows.filter(has_secret).filter(pl.col("basket").rank("dense") <= 2)
    with pytest.raises(ppdm.DataError, match='"total" follows'):
        ppdm.hide(pl.concat([published, added]), [SECRET], **options, previous=first)
