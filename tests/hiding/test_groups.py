"""The limits apply in every group that a recipient could mine separately."""

import random
from math import ceil

import polars as pl
import pytest

import ppdm_duck as ppdm
from tests.helpers import naive
from tests.helpers.naive import count_support, create_rows, group_into_sets
from tests.hiding.parameters import DELETION_METHODS, pair_with_seeds

SECRETS = [["a", "b"]]
# The pair is rare overall, and common in the harbour.
STORE_ROWS = create_rows("ab*20 c*80 c*900").with_columns(
    store=pl.when(pl.col("basket") < 100).then(pl.lit("harbour")).otherwise(pl.lit("hill"))
)


def split_into_groups(rows, *columns):
    return (
        [group_into_sets(group) for group in rows.partition_by(columns)]
        if columns
        else [group_into_sets(rows)]
    )


@pytest.mark.parametrize("options", [{"keep": ["store"]}, {"by": ["store"]}], ids=["kept", "by"])
@pytest.mark.parametrize("threshold", [{"min_support": 0.1}, {"min_count": 100}])
def test_group_threshold_is_proportional_to_group_size(surface, options, threshold):
    released = surface("hide", STORE_ROWS, SECRETS, **threshold, **options, margin=0)
    assert count_support(group_into_sets(released), "ab") == 9
    assert ("store" in released.columns) == ("keep" in options)


@pytest.mark.parametrize(("options", "remaining_count"), [({}, 4), ({"min_group_count": 2}, 1)])
def test_group_threshold_is_at_least_min_group_count(options, remaining_count):
    release = ppdm.hide(STORE_ROWS, SECRETS, min_support=0.01, margin=0, keep=["store"], **options)
    assert count_support(group_into_sets(release.data), "ab") == remaining_count


@pytest.mark.parametrize(("method", "seed"), pair_with_seeds(DELETION_METHODS, default=6, others=1))
def test_limits_hold_in_every_group_and_combination(method, seed):
    rng, baskets = random.Random(seed), naive.create_random_baskets(seed, basket_count=300)
    secrets = [list(secret) for secret in rng.sample(sorted(naive.mine_itemsets(baskets, 9, 3)), 4)]
    labels = {name: [rng.choice([1, 2, 3, None]) for _ in baskets] for name in ("shop", "day")}
    rows = create_rows(baskets).join(pl.DataFrame({"basket": range(300), **labels}), "basket")
    options = {"by": ["shop", "day"], "keep": ["shop", "day"], "min_group_count": 2}
    release = ppdm.hide(rows, secrets, min_support=0.08, method=method, **options)
    for columns in [(), ("shop",), ("day",), ("shop", "day")]:
        for group in split_into_groups(release.data, *columns):
            threshold = max(2, ceil(len(group) * 8 / 100))
            assert all(count_support(group, secret) < threshold for secret in secrets)
    assert release.audit.passed


def test_limits_hold_in_any_union_of_periods():
    rows = create_rows("ab*3 c*37 " * 6).with_columns(month=pl.col("basket") // 40)
    release = ppdm.hide(rows, SECRETS, min_support=0.05, margin=0, period="month", keep=["month"])
    assert [count_support(month, "ab") for month in split_into_groups(release.data, "month")] == [
        1
    ] * 6


def test_audit_checks_groups_by_default():
    audit = ppdm.audit(STORE_ROWS, STORE_ROWS, SECRETS, min_support=0.1)
    assert not audit.passed
    assert audit.checks.rows() == [
        (["a", "b"], None, "support", 20, 99, True),
        (["a", "b"], "store = harbour", "support", 20, 9, False),
    ]
    assert "store = harbour" in repr(audit)


def test_sql_audit_checks_kept_columns(in_sql):
    checks = in_sql(
        "audit", STORE_ROWS, STORE_ROWS, SECRETS, min_support=0.1, keep=["store"], result="checks"
    )
    assert checks.equals(ppdm.audit(STORE_ROWS, STORE_ROWS, SECRETS, min_support=0.1).checks)


def test_audit_lists_unchecked_columns():
    rows = STORE_ROWS.with_columns(customer=pl.col("basket") % 51, colour=pl.col("item") == "a")
    rows = pl.concat([rows, rows.tail(1).with_columns(colour=True)])
    audit = ppdm.hide(rows, SECRETS, min_support=0.1, keep=["store", "customer", "colour"]).audit
    assert audit.unchecked == {
        "colour": "varies within baskets",
        "customer": "has more than 50 values",
    }
    assert 'Not checked per value of "customer"' in repr(audit)


def test_by_accepts_many_groups_but_requires_basket_level_column(surface):
    rows = create_rows("ab*600").with_columns(till=pl.col("basket") % 60, aisle=pl.col("item"))
    released = surface("hide", rows, SECRETS, min_support=0.5, margin=0, by=["till"])
    assert count_support(group_into_sets(released), "ab") == 60 * 4
    with pytest.raises(ppdm.PpdmError, match='"aisle" varies within baskets'):
        surface("hide", rows, SECRETS, min_support=0.5, by=["aisle"])


def test_composite_id_parts_define_groups(surface):
    released = surface(
        "hide", STORE_ROWS, SECRETS, basket=["store", "basket"], min_support=0.1, margin=0
    )
    assert count_support(group_into_sets(released), "ab") == 9
