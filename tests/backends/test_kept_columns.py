"""The side-channel checks on live PostgreSQL and Spark tables."""

import polars as pl
import pytest

import ppdm_duck as ppdm
from tests.helpers import engines
from tests.side_channels.shop import (
    SECRET,
    SUBTOTAL,
    count_secret,
    generate_orders,
    generate_visits,
    split_baskets,
)

pytestmark = pytest.mark.server

OPTIONS = {"min_count": 50, "method": "iga"}


@pytest.fixture(params=["postgres", "spark"])
def call_live(request):
    if request.param == "postgres":
        return engines.create_live_call(engines.Postgres(request.getfixturevalue("database")))
    return engines.create_live_call(engines.Spark(request.getfixturevalue("spark")))


@pytest.mark.parametrize(
    ("column", "cause"),
    [
        ((1.2 * SUBTOTAL).round(2), "follows the sum"),
        (pl.when(pl.col("basket").is_first_distinct()).then("country"), "only one line"),
    ],
    ids=["total with tax", "first line"],
)
def test_error_does_not_suggest_recompute_in_a_warehouse(call_live, column, cause):
    rows = generate_orders().with_columns(extra=column)
    with pytest.raises(ppdm.DataError, match=f'"extra" .*{cause}') as error:
        call_live("hide", rows, [SECRET], **OPTIONS, keep=["qty", "price", "extra"])
    assert "recompute" not in str(error.value)


def test_hide_refuses_customer_and_passes_day(call_live):
    rows = generate_visits()
    with pytest.raises(ppdm.DataError, match='regrouped by the column "customer"'):
        call_live("hide", rows, [SECRET], **OPTIONS, keep=["customer"])
    released = call_live("hide", rows, [SECRET], min_support=0.03, method="iga", keep=["day"])
    assert count_secret(released, "day") > 15


def test_audit_fails_baskets_that_two_columns_restore(call_live):
    rows = generate_visits()
    released = split_baskets(rows)
    assert not call_live("audit", rows, released, [SECRET], min_count=120)["hidden"].any()
    assert call_live("audit", rows, released.drop("day"), [SECRET], min_count=120)["hidden"].all()
