"""Columns by which a recipient could regroup the baskets so that a secret returns."""

import json
import random

import duckdb
import polars as pl
import pytest

import ppdm_duck as ppdm
from tests.helpers import engines
from tests.side_channels.shop import SECRET, SUBTOTAL, count_secret, generate_visits, split_baskets

VISITS = generate_visits()
OPTIONS = {"min_count": 50, "method": "iga"}
RULE = [ppdm.Rule(SECRET[:1], SECRET[1:])]


def drop_edits(rows, secrets=(SECRET,), **options):
    """Return the release that `hide` would give with every column, without its checks."""
    edits = ppdm.hide(rows, list(secrets), **options).edits
    return ppdm.drop(rows, edits, keep=rows.columns[2:])


def list_failed_groups(checks):
    return checks.filter(~pl.col("hidden"))["slice"].unique().to_list()


def test_hide_refuses_customer_column(surface):
    assert count_secret(drop_edits(VISITS, **OPTIONS), "customer") >= 50
    with pytest.raises(ppdm.PpdmError, match=r'(?s)regrouped\s+by.*"customer"') as error:
        surface("hide", VISITS, [SECRET], **OPTIONS, keep=["day", "customer"])
    assert "item 0" not in str(error.value)


def test_pseudonyms_do_not_prevent_regrouping():
    with pytest.raises(ppdm.DataError, match='"customer"'):
        ppdm.hide(
            VISITS, [SECRET], **OPTIONS, keep="customer", pseudonymize="customer", key="k" * 16
        )


def test_offered_fix_hides_the_secret_in_both_groupings():
    released = ppdm.hide(VISITS, [SECRET], **OPTIONS, basket="customer").data
    assert 0 < count_secret(released, "customer") < 50


def test_customer_column_passes_if_the_limits_hold_when_regrouped():
    release = ppdm.hide(VISITS, [SECRET], min_count=120, method="iga", keep="customer")
    assert release.edits.height > 0
    assert count_secret(release.data, "customer") < 120
    assert release.audit.passed


def test_day_and_country_pass_though_the_secret_is_frequent_in_their_groups(surface):
    options = {"min_support": 0.03, "method": "iga", "keep": ["day", "country"]}
    released = surface("hide", VISITS, [SECRET], **options)
    assert count_secret(released, "day") > 15
    assert surface("audit", VISITS, released, [SECRET], min_support=0.03)["hidden"].all()


def test_date_with_few_baskets_passes():
    rows = ppdm.demo_store(2000).with_columns(day=(pl.col("order_id") // 6).cast(pl.Date))
    options = {"basket": "order_id", "item": "sku", "min_support": 0.02, "keep": ["day", "store"]}
    release = ppdm.hide(rows, [["skim milk", "green paper"]], **options)
    assert release.edits.height > 0
    assert release.audit.passed


@pytest.mark.parametrize("seed", range(3))
def test_ordinary_columns_of_the_demo_store_pass(seed):
    rows = ppdm.demo_store(6000).rename({"order_id": "basket", "sku": "item"})
    rows = rows.with_columns(day=pl.col("basket") // 60, cents=(100 * SUBTOTAL).round().cast(int))
    itemsets = ppdm.itemsets(rows, min_support=0.02)["itemset"].to_list()
    secrets = random.Random(seed).sample([each for each in itemsets if len(each) > 1], 8)
    keep = ["store", "qty", "price", "day", "cents"]
    release = ppdm.hide(rows, secrets, min_support=0.02, method="iga", keep=keep, recompute="cents")
    assert release.audit.passed
    assert ppdm.audit(rows, release.data, secrets, min_support=0.02).passed


@pytest.mark.parametrize(
    ("secrets", "options", "audit_options"),
    [
        ([SECRET], {"min_support": 0.03}, {}),
        (RULE, {"max_confidence": 0.3}, {}),
        ([SECRET], {"disclosure": 0.2, "method": "iga"}, {}),
        (
            RULE,
            {"min_count": 30, "min_confidence": 0.5, "method": "algo1b"},
            {"hidden_by": "confidence"},
        ),
        (
            [SECRET[1:]],
            {"min_count": 30, "min_confidence": 0.5, "method": "dsr"},
            {"hidden_by": "confidence", "predicted": True},
        ),
    ],
    ids=["support", "ratio limit", "disclosure", "confidence", "predicted item"],
)
def test_hide_and_audit_agree_for_each_type_of_limit(secrets, options, audit_options):
    rows = VISITS.select("basket", "item", "customer")
    with pytest.raises(ppdm.DataError, match='regrouped by the column "customer"'):
        ppdm.hide(rows, secrets, **options, keep="customer")
    released = drop_edits(rows, secrets, **options)
    constraints = {
        name: value for name, value in options.items() if name != "method"
    } | audit_options
    assert ppdm.audit(rows, released.drop("customer"), secrets, **constraints).passed
    audit = ppdm.audit(rows, released, secrets, **constraints)
    assert list_failed_groups(audit.checks) == ['regrouped by "customer"']


def test_one_item_secret_has_no_association_to_return():
    release = ppdm.hide(VISITS, [SECRET[:1]], min_support=0.05, keep="customer")
    assert release.edits.height > 0
    assert release.audit.passed


def test_mostly_null_customer_column_is_refused():
    rows = VISITS.with_columns(
        card=pl.when(pl.col("customer").str.len_chars() < 4).then("customer")
    )
    with pytest.raises(ppdm.DataError, match='"card"'):
        ppdm.hide(rows, [SECRET], min_support=0.06, method="iga", keep="card")


def test_customer_in_the_basket_id_is_refused():
    with pytest.raises(ppdm.DataError, match=r'"customer".*use only that as basket'):
        ppdm.hide(VISITS, [SECRET], **OPTIONS, basket=["customer", "day"])


def test_script_refuses_customer_in_the_basket_id(request):
    call_script = engines.create_engine_call(request, "duckdb-script")
    rows = VISITS.select("customer", "day", "item", order_number="basket")
    with pytest.raises(ppdm.DataError, match='regrouped by the column "customer"'):
        call_script("hide", rows, [SECRET], **OPTIONS, basket=["customer", "order_number"])
    released = call_script("hide", rows, [SECRET], **OPTIONS, basket=["day", "order_number"])
    assert 0 < count_secret(released, "order_number") < 50


def test_audit_skips_id_part_that_merges_no_baskets():
    audit = ppdm.audit(VISITS, VISITS, [SECRET], min_count=50, basket=["country", "basket"])
    assert 'regrouped by "basket"' not in list_failed_groups(audit.checks)


def test_ledger_run_is_refused_once_the_secret_returns():
    options = {"min_count": 50, "keep": "customer"}
    first = ppdm.hide(VISITS.filter(pl.col("basket") < 300), [SECRET], **options)
    with pytest.raises(ppdm.DataError, match=r'"customer".*new ledger'):
        ppdm.hide(VISITS, [SECRET], **options, previous=first)


def test_audit_fails_split_baskets(surface):
    released = split_baskets(VISITS)
    assert count_secret(released, "basket") == 0
    assert not surface("audit", VISITS, released, [SECRET], min_count=50)["hidden"].any()


@pytest.mark.parametrize("is_sql", [False, True])
def test_audit_names_the_pair_of_columns_that_restores_the_baskets(in_sql, is_sql):
    released = split_baskets(VISITS)
    restored_count = count_secret(released, "customer", "day")
    assert count_secret(released, "customer") < 120 <= restored_count
    if is_sql:
        checks = in_sql("audit", VISITS, released, [SECRET], min_count=120, result="checks")
    else:
        checks = ppdm.audit(VISITS, released, [SECRET], min_count=120).checks
    assert checks.filter(~pl.col("hidden"))["slice", "count", "highest"].rows() == [
        ('regrouped by "customer" and "day"', restored_count, 119)
    ]


def test_audit_fails_split_baskets_of_independent_items():
    generator = random.Random(0)
    items = [*SECRET, "c", "d", "e"]
    rows = pl.DataFrame(
        [(n, item, f"t{n}") for n in range(300) for item in items if generator.random() < 0.6],
        ["basket", "item", "time"],
        orient="row",
    )
    audit = ppdm.audit(rows, split_baskets(rows), [SECRET], min_count=50)
    assert list_failed_groups(audit.checks) == ['regrouped by "time"']


def test_audit_regroups_lists(in_python, in_sql):
    def to_lists(rows):
        return rows.group_by("basket", maintain_order=True).agg("item", pl.first("customer"))

    original, released = to_lists(VISITS), to_lists(split_baskets(VISITS)).drop("basket")
    for surface in (in_python, in_sql):
        verdicts = surface("audit", original, released, [SECRET], basket=None, min_count=50)
        assert not verdicts["hidden"].any()


@pytest.mark.parametrize("min_count", [50, 120])
def test_report_query_recounts_the_failed_regrouping(tmp_path, min_count):
    released = split_baskets(VISITS)
    audit = ppdm.audit(VISITS, released, [SECRET], min_count=min_count)
    ppdm.write_report(audit, tmp_path / "report.json")
    report = json.loads((tmp_path / "report.json").read_text())
    with duckdb.connect() as connection:
        connection.register("released", released.to_arrow())
        rows = connection.sql(report["recheck_sql"]).fetchall()
    assert rows
    assert rows == audit.failed_checks.drop("hidden").rows()
    assert 'regrouped by "customer"' in repr(audit)
