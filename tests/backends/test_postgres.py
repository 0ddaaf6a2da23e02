"""Behavior that is specific to live PostgreSQL: snapshots, passwords, types and data export."""

import sys
from dataclasses import replace

import polars as pl
import pytest

import ppdm_duck as ppdm
from ppdm_duck.hiding.methods import METHODS
from tests.helpers.engines import Postgres
from tests.helpers.naive import count_support, create_rows, group_into_sets
from tests.helpers.postgres import PASSWORD

SECRETS = [["a", "b"]]
HIDE_OPTIONS = {"min_count": 5, "into": "shared"}


@pytest.fixture
def server(database):
    return Postgres(database)


@pytest.fixture
def orders(server: Postgres):
    return server.create_table("orders", create_rows("abc*20 ac*10 bd*10"))


@pytest.fixture
def patch_before_call(monkeypatch):
    """Return a function that runs `action` before each call of a warehouse's `method`."""

    def patch(method, action):
        from ppdm_duck.backends.postgres import PostgresWarehouse

        original = getattr(PostgresWarehouse, method)
        monkeypatch.setattr(
            PostgresWarehouse, method, lambda *arguments: (action(), original(*arguments))[1]
        )

    return patch


@pytest.mark.server
def test_rows_written_during_a_job_are_not_released(server: Postgres, orders, patch_before_call):
    insert = "insert into orders select n, unnest('{a,b}'::text[]) from generate_series(100, 120) n"
    patch_before_call("materialize_query", lambda: server.execute(insert))
    released = server.convert_to_polars(ppdm.hide(orders, SECRETS, **HIDE_OPTIONS).data)
    assert released["basket"].max() < 100
    assert count_support(group_into_sets(released), "ab") < 5


@pytest.mark.server
def test_a_lost_connection_publishes_nothing(server: Postgres, orders, monkeypatch):
    from ppdm_duck.backends import postgres

    catalog, publish = server.list_tables(), postgres.PostgresWarehouse.publish_query
    terminate = (
        "select pg_terminate_backend(pid, 5000) from pg_stat_activity where application_name = "
    )
    monkeypatch.setattr(
        postgres.PostgresWarehouse,
        "publish_query",
        lambda *arguments: (publish(*arguments), server.execute(f"{terminate}'ppdm-duck'"))[0],
    )
    with pytest.raises(ppdm.DataError, match="PostgreSQL ended the job"):
        ppdm.hide(orders, SECRETS, **HIDE_OPTIONS)
    assert server.list_tables() == catalog


@pytest.mark.server
def test_failed_verification_publishes_nothing(server: Postgres, orders, monkeypatch):
    catalog, original = server.list_tables(), METHODS["iga"]

    def propose_one_victim(problem):
        victims = original.propose(problem)
        return type(victims)("one_victim", "select * from $victims limit 1", {"victims": victims})

    monkeypatch.setitem(METHODS, "iga", replace(original, propose=propose_one_victim))
    with pytest.raises(ppdm.RecountError):
        ppdm.hide(orders, SECRETS, method="iga", **HIDE_OPTIONS)
    assert server.list_tables() == catalog


@pytest.mark.server
def test_only_sensitive_baskets_are_fetched(orders, monkeypatch):
    from ppdm_duck.backends import postgres

    fetch, fetched = postgres.PostgresWarehouse.fetch_frame, []
    monkeypatch.setattr(
        postgres.PostgresWarehouse,
        "fetch_frame",
        lambda *arguments: (fetched.append(fetch(*arguments)), fetched[-1])[1],
    )
    release = ppdm.hide(orders, SECRETS, **HIDE_OPTIONS)
    assert release.audit.passed
    assert release.audit.misses_cost >= 0
    fetched_baskets = {
        basket for rows in fetched if "basket" in rows.columns for basket in rows["basket"]
    }
    assert fetched_baskets == set(range(20))
    with pytest.raises(ppdm.OptionError, match="contain no secret"):
        release.audit.exposure  # noqa: B018


@pytest.mark.server
def test_remote_audit_equals_local_audit(server: Postgres, orders):
    options = {"min_count": 12, "min_confidence": 0.5}
    remote = ppdm.hide(orders, SECRETS, into="shared", **options)
    local = ppdm.hide(create_rows("abc*20 ac*10 bd*10"), SECRETS, **options)
    assert remote.edits.equals(local.edits)
    assert repr(remote.audit) == repr(local.audit)
    assert remote.audit.lost.equals(local.audit.lost)


@pytest.mark.server
@pytest.mark.parametrize(
    ("into", "expected_message"),
    [(None, "into="), ("pg_temp.x", "temporary"), (5, "into="), ("ORDERS", "replaces nothing")],
)
def test_into_must_name_a_new_permanent_table(orders, into, expected_message):
    with pytest.raises(ppdm.PpdmError, match=expected_message):
        ppdm.hide(orders, SECRETS, min_count=5, into=into)


@pytest.mark.server
@pytest.mark.parametrize(
    "name", ["orders; drop table orders", "orders o", "f(1)", "(select 1)", ""]
)
def test_table_name_must_be_an_identifier(database, name):
    with pytest.raises(ppdm.OptionError, match="Name a table"):
        ppdm.itemsets(ppdm.PostgresTable(database, name), min_count=1)


@pytest.mark.server
@pytest.mark.parametrize(
    "options",
    [{"max_lift": 1}, {"ledger": "x"}, {"dry_run": True}, {"pseudonymize": "basket"}],
    ids=str,
)
def test_unsupported_option_raises_option_error(orders, options):
    with pytest.raises(ppdm.OptionError, match=f"{min(options)} is not supported on PostgreSQL"):
        ppdm.hide(orders, SECRETS, **HIDE_OPTIONS, **options)


@pytest.mark.server
@pytest.mark.parametrize(
    "url",
    [
        "postgresql://owner:wrong{0}@/postgres?host={1}",
        "postgresql://owner:%zz{0}@/postgres?host={1}",
        "postgresql://owner:{0}@/absent?host={1}",
        "host={1} password=two {0}",
        "host={1} password='{0}",
    ],
)
def test_connection_error_omits_the_password(cluster, url):
    table = ppdm.PostgresTable(url.format(PASSWORD, cluster), "orders")
    with pytest.raises(ppdm.DataError, match="Could not connect") as error_info:
        ppdm.itemsets(table, min_count=1)
    assert PASSWORD not in f"{error_info.value} {table!r}"
    assert error_info.value.__suppress_context__


@pytest.mark.server
def test_error_for_url_as_data_omits_the_password(database, run):
    status, _, error = run("itemsets", database, "--min-count=1")
    assert (status, "--database" in error, PASSWORD in error) == (2, True, False)


@pytest.mark.server
def test_release_keeps_postgres_types_and_converts_enums_to_text(server: Postgres, database):
    server.execute(
        """create type product as enum ('a', 'b', 'gone');
        create table typed as
        select md5(n::text)::uuid as basket, item, '{"n": 1}'::jsonb as extra
        from generate_series(1, 20) as n, unnest(enum_range(null::product)) as item"""
    )
    ppdm.hide(
        ppdm.PostgresTable(database, "typed"), [["gone"]], min_count=1, keep="extra", into="s"
    )
    types = "select distinct pg_typeof(basket)::text b, pg_typeof(item)::text i, extra::text from s"
    assert server.execute(types).rows() == [("uuid", "text", '{"n": 1}')]


@pytest.mark.server
def test_edits_have_composite_basket_id_as_struct(server: Postgres):
    ids = ["it's", "a\\b", " ", "", "null", "x, 'n': 1", "plain", "é\n"]
    rows = pl.DataFrame({"o'dd": ids * 2, "n": 1, "item": ["a"] * 8 + ["b"] * 8})
    options = {"basket": ["o'dd", "n"], "min_count": 4, "by": (), "min_group_count": 9}
    remote = ppdm.hide(server.create_table("orders", rows), SECRETS, into="shared", **options)
    assert remote.edits.rows() == ppdm.hide(rows, SECRETS, **options).edits.rows()


@pytest.mark.server
@pytest.mark.parametrize(
    ("baskets", "column", "expected_message"),
    [
        ("abc*20 cde*200", pl.int_range(pl.len()).shuffle(1), "row id"),
        ("ab*6 cd*30", pl.int_range(pl.len()).over("basket"), "Too few baskets"),
    ],
)
def test_hide_rejects_kept_column_that_the_sample_cannot_verify(
    server: Postgres, baskets, column, expected_message
):
    table = server.create_table("orders", create_rows(baskets).with_columns(extra=column))
    with pytest.raises(ppdm.DataError, match=expected_message):
        ppdm.hide(table, SECRETS, keep="extra", **HIDE_OPTIONS)


def test_a_missing_driver_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    monkeypatch.delitem(sys.modules, "ppdm_duck.backends.postgres", raising=False)
    with pytest.raises(ppdm.ExtraError, match=r"\.\[postgres\]"):
        ppdm.itemsets(ppdm.PostgresTable("", "orders"), min_count=1)


@pytest.mark.server
def test_the_command_line_mines_hides_and_audits(server: Postgres, orders, run):
    flags = ["--database", orders.database, "--min-count=5"]
    assert run("rules", "orders", *flags, "--min-confidence=0.6", "--out=secrets.csv")[0] == 0
    assert run("audit", "orders", "orders", *flags, "--secrets=secrets.csv")[0] == 1
    hide = ["hide", "orders", *flags, "--secrets=secrets.csv", '--out=public."For You"']
    assert run(*hide, "--report=report.json")[0] == 2
    assert run(*hide, "--edits=edits.csv")[0] == 0
    assert run("audit", "orders", '"For You"', *flags, "--secrets=secrets.csv")[0] == 0
    assert server.pop_table('"For You"').height == 100 - pl.read_csv("edits.csv").height


@pytest.mark.server
def test_report_and_blocked_release_require_local_data(server: Postgres, orders, tmp_path):
    with pytest.raises(ppdm.OptionError, match="local copies"):
        ppdm.write_report(
            ppdm.audit(orders, orders, SECRETS, min_count=5), tmp_path / "report.json"
        )
    blocked = server.create_table(
        "blocked", create_rows("ab").with_columns(ppdm_unknown=pl.lit("c"))
    )
    with pytest.raises(ppdm.DataError, match="blocked release"):
        ppdm.itemsets(blocked, min_count=1)


@pytest.mark.server
@pytest.mark.parametrize("option", ["by", "period"])
def test_audit_groups_by_a_withheld_column(server: Postgres, option):
    rows = create_rows("abc*20 ac*10 bd*10").with_columns(Store=pl.col("basket") % 2)
    options = {"min_support": 0.25, "method": "swa", option: "store"}
    remote = ppdm.hide(server.create_table("orders", rows), SECRETS, into="shared", **options)
    assert remote.audit.checks.height == 3
    assert remote.audit.checks.equals(ppdm.hide(rows, SECRETS, **options).audit.checks)
    assert server.pop_table("shared").columns == ["basket", "item"]


@pytest.mark.server
@pytest.mark.parametrize("item", ["'NaN'::numeric(9, 2)", "'infinity'::date"])
def test_non_finite_value_raises_data_error(server: Postgres, database, item):
    server.execute(f"create table orders as select 1 as basket, {item} as item")
    with pytest.raises(ppdm.DataError, match="infinity or NaN"):
        ppdm.itemsets(ppdm.PostgresTable(database, "orders"), min_count=1)


@pytest.mark.parametrize("arguments", [(None, "orders"), ("dbname=shop", None)])
def test_postgres_table_requires_strings(arguments):
    with pytest.raises(ppdm.OptionError, match="must be a string"):
        ppdm.PostgresTable(*arguments)


def test_error_for_url_as_any_table_omits_the_password(run):
    url, rows = f"postgresql://owner:{PASSWORD}@/shop", create_rows("ab")
    for function, *tables in [
        ("compare", url, SECRETS),
        ("audit", rows, url, SECRETS),
        ("hide", rows, url),
    ]:
        with pytest.raises(ppdm.OptionError, match="URL is not a table"):
            getattr(ppdm, function)(*tables, min_count=1)
    status, _, error = run("compare", url, "--secret=a, b", "--min-count=1")
    assert (status, PASSWORD in error) == (2, False)


@pytest.mark.server
@pytest.mark.parametrize(
    ("item", "text"), [("20::numeric(5, -1)", "20"), ("0.001::numeric(1, 3)", "0.001")]
)
def test_numeric_with_unsupported_scale_is_returned_as_text(server: Postgres, database, item, text):
    server.execute(f"create table orders as select 1 as basket, {item} as item")
    itemsets = ppdm.itemsets(ppdm.PostgresTable(database, "orders"), min_count=1)
    assert itemsets["itemset"].to_list() == [[text]]
