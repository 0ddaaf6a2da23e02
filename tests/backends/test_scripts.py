"""Behavior that is specific to compiled scripts and stored macros."""

import subprocess
import sys
from dataclasses import replace

import duckdb
import pytest
import sqlglot

import ppdm_duck as ppdm
from ppdm_duck.engine.steps import Step
from ppdm_duck.hiding.methods import METHODS
from ppdm_duck.publishing.stored_macros import compile_stored_macros
from tests.helpers.engines import DuckDb, Postgres
from tests.helpers.naive import create_random_baskets, create_rows

HIDE_ARGUMENTS = ["hide", "--table=orders", "--into=shared", "--secret=a, b", "--min-count=5"]
JOB_ARGUMENTS = [
    HIDE_ARGUMENTS,
    ["itemsets", "--table=orders", "--min-support=0.1", "--max-len=3"],
    ["rules", "--table=orders", "--min-support=0.1", "--max-len=3"],
    ["audit", "--table=orders", "--released=shared", "--secret=a, b", "--min-count=5"],
]


@pytest.fixture
def compile_faulty_script(run, monkeypatch):
    """Return a function that compiles a script whose method deletes only one item."""
    original_method = METHODS["swa"]

    def propose_one_victim(problem):
        return Step(
            "one_victim",
            "select * from $victims limit 1",
            {"victims": original_method.propose(problem)},
        )

    monkeypatch.setitem(METHODS, "swa", replace(original_method, propose=propose_one_victim))
    return lambda dialect: run("compile", *HIDE_ARGUMENTS, f"--dialect={dialect}")[1]


@pytest.mark.server
@pytest.mark.parametrize("stop_on_error", [True, False])
def test_failed_verification_raises_recount_error_in_psql(
    database, compile_faulty_script, stop_on_error
):
    server = Postgres(database)
    server.create_table("orders", create_rows("abc*20"))
    catalog = server.list_tables()
    with pytest.raises(ppdm.RecountError, match="not hidden"):
        server.run_script(compile_faulty_script("postgres"), stop_on_error=stop_on_error)
    assert server.list_tables() == catalog


def test_a_client_that_ignores_errors_gets_no_release(compile_faulty_script):
    engine = DuckDb(duckdb.connect())
    engine.create_table("orders", create_rows("abc*20"))
    failures = []
    statements = engine.connection.extract_statements(compile_faulty_script("duckdb"))
    # Skip BEGIN and COMMIT, to simulate an engine without transactions.
    for statement in statements[1:-1]:
        try:
            engine.connection.execute(statement)
        except duckdb.Error as error:
            failures.append(str(error))
    assert "RecountError" in failures[0]
    assert engine.list_tables() == [("orders",)]


@pytest.mark.parametrize("dialect", ["snowflake", "bigquery"])
@pytest.mark.parametrize("job", JOB_ARGUMENTS, ids=lambda job: job[0])
def test_other_dialects_parse_and_are_labeled_untested(run, job, dialect):
    status, script, _ = run("compile", *job, f"--dialect={dialect}")
    assert status == 0
    assert "NO TEST HAS RUN" in " ".join(script.replace("--", "").split())
    assert len(sqlglot.parse(script, read=dialect)) > 5


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (
            [*HIDE_ARGUMENTS, "--dialect=duckdb", "--method=search"],
            "is not supported on scripts; use",
        ),
        ([*HIDE_ARGUMENTS, "--dialect=postgress"], "postgres"),
        ([*JOB_ARGUMENTS[2], "--dialect=duckdb", "--max-len=9"], "from 2 to 7"),
    ],
)
def test_compile_rejects_unsupported_options(run, arguments, expected_message):
    status, script, error = run("compile", *arguments)
    assert (status, script, expected_message in error) == (2, "", True)


ROWS = create_rows(create_random_baskets(5, basket_count=80)).rename(
    {"basket": "order", "item": "Item Name"}
)
COLUMNS = {"basket": "order", "item": "Item Name"}
COLUMN_ARGUMENTS = "basket := 'order', item := 'Item Name'"
SECRETS = [["a", "b"], ["b", "c"]]


@pytest.fixture(scope="module")
def macro_database(tmp_path_factory):
    """Return the path of a database with the stored macros."""
    file = tmp_path_factory.mktemp("shop") / "shop.duckdb"
    with duckdb.connect(file) as connection:
        connection.from_arrow(ROWS.to_arrow()).create("lines")
        connection.execute("create table secrets as select unnest(?) as itemset", [SECRETS])
        connection.execute(compile_stored_macros())
    return file


def call_macro(macro_database, call):
    with duckdb.connect(macro_database, read_only=True) as connection:
        return connection.sql(f"from {call}").pl()


@pytest.mark.parametrize("function", ["support", "inverted_file"])
def test_stored_counting_macros_match_python(macro_database, function):
    rows = call_macro(macro_database, f"ppdm_{function}('lines', 'secrets', {COLUMN_ARGUMENTS})")
    assert rows.equals(getattr(ppdm, function)(ROWS, SECRETS, **COLUMNS))


@pytest.mark.parametrize("method", [name for name, method in METHODS.items() if method.is_portable])
def test_stored_hide_macros_match_python(macro_database, method):
    rows = call_macro(
        macro_database,
        f"ppdm_hide_{method}('lines', 'secrets', {COLUMN_ARGUMENTS}, min_support := 0.07)",
    )
    assert rows.equals(ppdm.hide(ROWS, SECRETS, **COLUMNS, min_support=0.07, method=method).data)


def test_stored_audit_macro_matches_python(macro_database):
    rows = call_macro(
        macro_database,
        f"ppdm_audit('lines', 'lines', 'secrets', {COLUMN_ARGUMENTS}, min_count := 4)",
    )
    assert rows.equals(ppdm.audit(ROWS, ROWS, SECRETS, **COLUMNS, min_count=4).secrets)


@pytest.mark.parametrize(
    "options", ["seed := 1", "min_support := 7", "min_count := 2, margin := 1"]
)
def test_stored_macros_check_their_options(macro_database, options):
    with pytest.raises(duckdb.Error, match="OptionError"):
        call_macro(
            macro_database, f"ppdm_hide_swa('lines', 'secrets', {COLUMN_ARGUMENTS}, {options})"
        )


def test_stored_macros_run_without_this_package(macro_database):
    code = (
        "import sys, duckdb; sys.modules['ppdm_duck'] = None;"
        "print(len(duckdb.connect(sys.argv[1], read_only=True).sql(sys.argv[2]).fetchall()))"
    )
    query = f"from ppdm_hide_iga('lines', 'secrets', {COLUMN_ARGUMENTS}, min_count := 3)"
    output = subprocess.check_output([sys.executable, "-c", code, macro_database, query])
    assert int(output) == ppdm.hide(ROWS, SECRETS, **COLUMNS, min_count=3, method="iga").data.height


def test_compile_rejects_empty_into(run):
    job = ["--dialect=duckdb", "--table=orders", "--secret=a, b", "--min-count=2"]
    status, _, error = run("compile", "hide", *job, "--into=")
    assert (status, "Name a table" in error) == (2, True)
