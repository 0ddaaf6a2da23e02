"""PostgreSQL behind a pooler, during a reload, under row-level security, and with logging on."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import ppdm_duck as ppdm
from tests.helpers.engines import Postgres, compile_script
from tests.helpers.naive import count_support, create_rows, group_into_sets
from tests.helpers.postgres import PASSWORD, start_pgbouncer, wait_until

psycopg = pytest.importorskip("psycopg")

pytestmark = pytest.mark.server

SECRETS = [["a", "b"]]
FLAGS = ["--dialect=postgres", "--secret=a, b", "--min-count=5"]


@pytest.fixture
def server(database):
    server = Postgres(database)
    for name in ("orders", "published"):
        server.create_table(name, create_rows("abc*20 ac*10 bd*10"))
    return server


@pytest.fixture
def analyst_url(server: Postgres):
    """The URL of a role that is no superuser, and that can read and create tables."""
    server.execute(
        f"create role analyst login password '{PASSWORD}'; grant all on schema public to analyst;"
        "grant select on all tables in schema public to analyst"
    )
    yield server.url.replace("owner:", "analyst:")
    server.execute("drop owned by analyst cascade; drop role analyst")


@pytest.fixture(params=["live", "script"])
def is_script(request):
    return request.param == "script"


@pytest.fixture
def prepare_audit(is_script, run):
    """Return a function that prepares an audit, which gives `hidden` and `count_after`."""

    def prepare(url, released="published"):
        tables = [ppdm.PostgresTable(url, name) for name in ("orders", released)]
        names = ["--table=orders", f"--released={released}", "--into=result"]
        script = compile_script(run, "audit", *FLAGS, *names) if is_script else None

        def run_audit():
            if script is None:
                verdicts = ppdm.audit(*tables, SECRETS, min_count=5).secrets
            else:
                Postgres(url).run_script(script)
                verdicts = Postgres(url).pop_table("result")
            return verdicts["hidden", "count_after"].row(0)

        return run_audit

    return prepare


@pytest.fixture
def run_hide(is_script, run):
    def call(url, into="shared", secret=("a", "b"), **options):
        if is_script:
            flags = [f"--{name}={value}" for name, value in options.items()]
            flags += ["--dialect=postgres", "--min-count=5", f"--secret={', '.join(secret)}"]
            script = compile_script(run, "hide", "--table=orders", f"--into={into}", *flags)
            Postgres(url).run_script(script)
        else:
            ppdm.hide(
                ppdm.PostgresTable(url, "orders"), [secret], min_count=5, into=into, **options
            )

    return call


def read_session_state(url):
    return Postgres(url).execute(
        """select pg_backend_pid()::text as state
        union all select relname::text from pg_class where relpersistence = 't'
        union all select statement from pg_prepared_statements
        union all select name || setting from pg_settings where source = 'session'
            and name not in ('application_name', 'client_encoding')"""
    )["state"].to_list()  # fmt: skip


def test_hide_leaves_no_session_state_behind_pgbouncer(server: Postgres, cluster, run_hide):
    with start_pgbouncer(cluster) as url:
        state = read_session_state(url)
        for into in ("first_release", "second_release"):
            run_hide(url, into)
            assert read_session_state(url) == state
            assert count_support(group_into_sets(server.pop_table(into)), "ab") < 5


def test_commands_and_failures_leave_no_session_state_behind_pgbouncer(
    server: Postgres, cluster, run
):
    with start_pgbouncer(cluster) as url:
        state, flags = read_session_state(url), [f"--database={url}", "--min-count=5"]
        assert run("itemsets", "orders", *flags)[0] == 0
        assert run("audit", "orders", "published", *flags, "--secret=a, b")[0] == 1
        assert run("hide", "orders", *flags, "--secret=a, z", "--out=shared")[0] == 2
        assert read_session_state(url) == state


def run_during_reload(server: Postgres, reload, job):
    """Return the result of `job`, which waits for a lock until `reload` commits."""
    with ThreadPoolExecutor() as pool, psycopg.connect(server.url) as loader:
        loader.execute(reload)
        result = pool.submit(job)
        count_waiting_locks = "select count(*) from pg_locks where not granted"
        wait_until(lambda: result.done() or server.execute(count_waiting_locks).item())
    return result.result()


TRUNCATE_RELOAD = "truncate published; insert into published select * from orders"
REPLACE_RELOAD = "drop table published; create table published as select * from orders"


@pytest.mark.parametrize(
    ("reload", "released"),
    [
        (TRUNCATE_RELOAD, "published"),
        (REPLACE_RELOAD, "published"),
        (TRUNCATE_RELOAD, "published_view"),
    ],
)
def test_an_audit_sees_the_rows_of_a_concurrent_reload(
    server: Postgres, prepare_audit, reload, released
):
    if released == "published_view":
        server.execute("create view published_view as select * from published")
    assert run_during_reload(server, reload, prepare_audit(server.url, released)) == (False, 20)


def test_mining_sees_the_rows_of_a_concurrent_reload(server: Postgres):
    table = ppdm.PostgresTable(server.url, "published")
    itemsets = run_during_reload(
        server, TRUNCATE_RELOAD, lambda: ppdm.itemsets(table, min_count=30)
    )
    assert itemsets.height == 4


def test_a_reload_after_the_snapshot_is_an_error(server: Postgres, prepare_audit):
    # The function hides its table from the locks that precede the snapshot.
    server.execute(
        """create function read_published() returns table (basket bigint, item text)
            language plpgsql stable as 'begin return query select * from published; end';
        create view published_view as select * from read_published()"""
    )
    with pytest.raises(ppdm.DataError, match="published was truncated or replaced"):
        run_during_reload(server, TRUNCATE_RELOAD, prepare_audit(server.url, "published_view"))


def test_a_materialized_view_needs_only_column_privileges(
    server: Postgres, analyst_url, prepare_audit
):
    server.execute(
        "create materialized view published_view as select * from published;"
        "grant select (basket, item) on published_view to analyst"
    )
    assert prepare_audit(analyst_url, "published_view")() == (False, 20)


@pytest.mark.parametrize("released", ["published", "published_view"])
def test_a_policy_that_filters_rows_is_an_error(
    server: Postgres, analyst_url, prepare_audit, released
):
    server.execute(
        """alter table published enable row level security;
        create policy recent on published using (basket >= 18);
        create view published_view as select * from published;
        alter view published_view owner to analyst"""
    )
    with pytest.raises(ppdm.PpdmError, match="row-level security"):
        prepare_audit(analyst_url, released)()
    if released == "published":  # The policy does not apply to a superuser.
        assert prepare_audit(server.url)() == (False, 20)


@pytest.mark.parametrize("grantee", ["analyst", "public"])
def test_only_its_owner_can_read_a_release(server: Postgres, analyst_url, run_hide, grantee):
    server.execute(f"alter default privileges in schema public grant all on tables to {grantee}")
    name = '''"it's $ppdm$ {shared}"'''
    run_hide(server.url, name)
    with pytest.raises(psycopg.errors.InsufficientPrivilege):
        Postgres(analyst_url).execute(f"select * from {name}")
    assert count_support(group_into_sets(server.pop_table(name)), "ab") < 5


@pytest.mark.parametrize("private_text", ["seed-8675309", "saffron"])
def test_seed_and_secrets_stay_out_of_the_log(
    database, cluster, run_hide, monkeypatch, private_text
):
    Postgres(database).create_table("orders", create_rows([["saffron", "rice"]] * 9))
    log = Path(cluster, "log")
    offset = log.stat().st_size
    monkeypatch.setenv("PGOPTIONS", "-c log_statement=all")
    run_hide(database, secret=("saffron", "rice"), seed="seed-8675309")
    statements = log.read_bytes()[offset:].decode()
    assert "ppdm_scratch" in statements
    assert private_text not in statements


def test_an_explicit_seed_gives_the_local_release(server: Postgres, run_hide):
    run_hide(server.url, seed="it's\\\t7", method="swa")
    rows = create_rows("abc*20 ac*10 bd*10")
    expected = ppdm.hide(rows, SECRETS, min_count=5, seed="it's\\\t7", method="swa").data
    assert sorted(server.pop_table("shared").rows()) == sorted(expected.rows())


def test_a_script_with_inline_values_runs_in_a_driver(server: Postgres, run):
    flags = ["--table=orders", "--into=shared", "--inline-values"]
    with psycopg.connect(server.url, autocommit=True) as connection:
        connection.execute(compile_script(run, "hide", *FLAGS, *flags))
    assert count_support(group_into_sets(server.pop_table("shared")), "ab") < 5
