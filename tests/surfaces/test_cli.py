"""Behavior specific to the command line."""

import signal
import stat
import subprocess
import sys
from hashlib import sha256
from itertools import product
from pathlib import Path

import polars as pl
import pytest

import ppdm_duck as ppdm
from ppdm_duck.formatting import format_itemset
from ppdm_duck.notation import parse_pattern
from tests.helpers.naive import create_rows

HIDE_FLAGS = ["--secret", "a => b", "--min-count", "3"]


@pytest.fixture
def orders(run):
    create_rows("ab*5 c").write_csv("orders.csv")
    return Path("orders.csv")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("skim milk=>green paper", ppdm.Rule(["skim milk"], ["green paper"])),
        (" a , b => c ", ppdm.Rule(["a", "b"], ["c"])),
        ('"a,b", "x => y", 5" nail, "say ""hi"""', ["a,b", "x => y", '5" nail', 'say "hi"']),
    ],
)
def test_parse_pattern_reads_itemsets_rules_and_quotes(text, expected):
    assert parse_pattern(text) == expected
    if isinstance(expected, list):
        assert parse_pattern(format_itemset(expected)) == expected


@pytest.mark.parametrize("text", ["", "a,", "a =>", "=> b", "a => b => c", "a,,b", '"a" b', '"a'])
def test_parse_pattern_rejects_malformed_text(text):
    with pytest.raises(ppdm.SecretError):
        parse_pattern(text)


def test_audit_passes_release_and_fails_original(run, orders):
    status, output, _ = run("hide", orders, *HIDE_FLAGS, "--out=shared.csv", "--edits=edits.csv")
    assert (status, "PASSED" in output, pl.read_csv("edits.csv").height) == (0, True, 3)
    status, output, _ = run("audit", orders, "shared.csv", *HIDE_FLAGS, "--exposure")
    assert (status, "High lift" in output) == (0, True)
    status, output, _ = run("audit", orders, orders, *HIDE_FLAGS)
    assert (status, "FAILED" in output) == (1, True)


def test_overwriting_release_requires_ledger_or_force(run, orders):
    command = ["hide", orders, *HIDE_FLAGS, "--out=shared.csv"]
    Path("shared.csv").write_text("older")
    status, _, error = run(*command)
    assert (status, "show what was deleted" in error) == (2, True)
    assert Path("shared.csv").read_text() == "older"
    assert run(*command, "--force")[0] == 0
    status, _, error = run(*command, "--ledger=ledger")
    assert (status, "has no ledger" in error) == (2, True)
    assert run(*command, "--ledger=ledger", "--force")[0] == 0

    first = Path("shared.csv").read_text()
    create_rows("ab*5 d").write_csv(orders)
    status, output, error = run(*command, "--ledger=ledger")
    assert (status, "1 published basket(s) have changed" in output, error) == (0, True, "")
    assert Path("shared.csv").read_text() == first


def test_ledger_is_saved_before_release(run, orders):
    Path("shared.csv").mkdir()
    status, _, error = run(
        "hide", orders, *HIDE_FLAGS, "--out=shared.csv", "--ledger=ledger", "--force"
    )
    assert (status, "Cannot write" in error, Path("ledger").exists()) == (2, True, True)


def test_dry_run_prints_cost_and_writes_nothing(run):
    create_rows("abc*3 d").with_columns(price=2.5).write_csv("orders.csv")
    arguments = [
        "hide",
        "orders.csv",
        *HIDE_FLAGS,
        "--cost=price",
        "--ledger=ledger",
        "--edits=edits.csv",
    ]
    status, output, _ = run(*arguments, "--dry-run", "--report=report.json")
    assert (status, "PASSED" in output) == (0, True)
    assert "Would delete 1 items, at a cost of 2.50" in output
    assert "2 of 2 lost itemsets" in output
    assert "--out" in run(*arguments)[2]
    assert list(Path().iterdir()) == [Path("orders.csv")]


def test_edits_file_is_private_and_reports_contain_file_hashes(run, orders):
    arguments = [*HIDE_FLAGS, "--out=shared.csv", "--edits=edits.csv", "--report=hide.json"]
    assert run("hide", orders, *arguments)[0] == 0
    assert run("audit", orders, "shared.csv", *HIDE_FLAGS, "--report=audit.json")[0] == 0
    assert stat.S_IMODE(Path("edits.csv").stat().st_mode) == 0o600
    for report, file in product(["hide.json", "audit.json"], [orders, Path("shared.csv")]):
        assert sha256(file.read_bytes()).hexdigest() in Path(report).read_text()


def test_dat_input_gives_dat_output(run):
    Path("a.dat").write_text("3 1 2\n1 3\n4\n")
    assert run("hide", "a.dat", "--secret=1", "--min-count=1", "--out=b.dat")[0] == 0
    assert Path("b.dat").read_text() == "3 2\n3\n4\n"


@pytest.mark.parametrize("name", ["orders.csv", "./orders.csv", "link.csv"])
@pytest.mark.parametrize(
    "command",
    [["hide", "orders.csv", *HIDE_FLAGS], ["itemsets", "o*.csv"], ["sql", "from 'orders.csv'"]],
)
def test_output_path_must_not_be_an_input(run, orders, command, name):
    Path("link.csv").symlink_to(orders)
    before = orders.read_bytes()
    status, _, error = run(*command, "--out", name)
    assert (status, "also an input" in error, orders.read_bytes()) == (2, True, before)


@pytest.mark.parametrize(
    "arguments",
    [
        ["absent.csv", *HIDE_FLAGS],
        ["orders.csv", *HIDE_FLAGS, "--item=sku"],
        ["orders.csv", *HIDE_FLAGS, "--secret=a, z"],
        ["orders.csv", "--min-count=3"],
        ["orders.csv", *HIDE_FLAGS, "--edits=absent/edits.csv"],
        ["orders.csv", *HIDE_FLAGS, "--edits=edits.xlsx"],
        ["orders.csv", *HIDE_FLAGS, "--edits=shared.csv"],
        ["orders.csv", *HIDE_FLAGS, "--report=report.pdf"],
        ["orders.csv", *HIDE_FLAGS, "--report=report.json", "--report=report.json"],
        ["orders.csv", *HIDE_FLAGS, "--report=report.json", "--ledger=report.json"],
        ["orders.csv", *HIDE_FLAGS, "--ledger=shared.csv"],
        ["orders.csv", *HIDE_FLAGS, "--ledger=orders.csv"],
        ["orders.csv", *HIDE_FLAGS, "--ledger=absent/ledger"],
    ],
)
def test_invalid_input_prints_one_line_and_writes_no_file(run, orders, arguments):
    status, output, error = run("hide", *arguments, "--out=shared.csv")
    assert (status, output, error.count("\n")) == (2, "", 1)
    assert list(Path().iterdir()) == [orders]


def test_truncated_output_states_total_row_count(run):
    create_rows([range(7)]).write_csv("a.csv")
    assert "40 of 127 rows" in run("itemsets", "a.csv", "--min-count=1")[1]


def test_sql_command_opens_database_file(run, orders):
    assert run("sql", "create table lines as from 'orders.csv'", "--database=shop.duckdb")[0] == 0
    query = "from ppdm_itemsets('lines', min_count := 5)"
    assert run("sql", query, "--database=shop.duckdb", "--out=found.csv")[0] == 0
    assert pl.read_csv("found.csv").height == 3
    status, _, error = run("sql", "from ppdm_itemsets('orders.csv', min_support := 5)")
    assert (status, error.startswith("Error: min_support must"), "got 5" in error) == (
        2,
        True,
        True,
    )


@pytest.mark.parametrize("seed", [0, 1])
def test_demo_hides_a_rule(run, seed):
    status, output, _ = run("demo", "--seed", seed)
    assert (status, "skim milk => green paper" in output, "PASSED: 1 of 1" in output) == (
        0,
        True,
        True,
    )


def test_help_imports_no_engine():
    code = (
        "import sys, ppdm_duck.surfaces.cli; print({'duckdb', 'numba', 'pyarrow'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


ENDLESS_SEARCH_SCRIPT = """
import os, signal, sys
from ppdm_duck.kernels.local_search import chain
from ppdm_duck.surfaces import cli
run = chain.Chain.run
chain.Chain.run = lambda *arguments: (print(flush=True), run(*arguments))[1]
cli.main()
"""


@pytest.mark.parametrize("stop_signal", [signal.SIGINT, signal.SIGTERM])
def test_signal_stops_endless_search(run, stop_signal):
    create_rows("abc*5").write_csv("orders.csv")
    arguments = ["hide", "orders.csv", *HIDE_FLAGS, "--effort=1e9", "--out=shared.csv"]
    command = [sys.executable, "-c", ENDLESS_SEARCH_SCRIPT, *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            process.send_signal(stop_signal)
            _, error = process.communicate(timeout=60)
        finally:
            process.kill()
    assert (process.returncode, b"Traceback" in error) == (130, False)
    assert not Path("shared.csv").exists()
