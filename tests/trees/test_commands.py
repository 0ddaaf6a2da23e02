from pathlib import Path

import duckdb
import polars as pl
import pytest

import ppdm_duck as ppdm
from tests.trees.examples import GOLF, GOLF_RULES, make_loans_table


@pytest.fixture
def run_tree(run):
    GOLF.write_csv("golf.csv")
    return lambda command, *extra_arguments: run("tree", *command.split(), *extra_arguments)


def test_saved_tree_works_with_every_command(run_tree):
    status, output, _ = run_tree("fit golf.csv --target play --out tree.json --picture tree.svg")
    assert status == 0
    assert "|   humidity <= 75: yes (2 of 2)" in output
    assert run_tree("show tree.json --picture tree.png")[1].startswith("outlook = overcast: yes")
    assert Path("tree.png").read_bytes().startswith(b"\x89PNG")
    run_tree("rules tree.json --out rules.csv")
    assert pl.read_csv("rules.csv")["rule"].to_list() == GOLF_RULES
    run_tree("predict tree.json golf.csv --out scored.csv")
    assert pl.read_csv("scored.csv").equals(GOLF.with_columns(prediction="play"))
    scored = duckdb.connect().sql(f"select {run_tree('sql tree.json')[1]} = play from 'golf.csv'")
    assert scored.fetchall() == [(True,)] * 14


def test_hide_command_matches_python_api(run_tree):
    make_loans_table().write_csv("loans.data", include_header=False)
    secret, names = "region = north, home = rent => refused", ",".join(make_loans_table().columns)
    arguments = (
        f"hide loans.data --names {names} --target loan --max-confidence 0.5 --out shared.csv"
    )
    status, output, _ = run_tree(arguments, "--secret", secret)
    release = ppdm.trees.hide(make_loans_table(), secret, target="loan", max_confidence=0.5)
    assert status == 0
    assert f"Blanked values: {release.audit.blanks}." in output
    assert pl.read_csv("shared.csv").equals(release.data)


def test_sample_command_reports_size_and_writes_sample(run_tree):
    size = ppdm.trees.sample_size(GOLF, target="play", error=0.1)
    assert f"at most {size} rows" in run_tree("sample golf.csv --target play --error 0.1")[1]
    assert "at least 0.0%" in run_tree("sample golf.csv --target play --size 14")[1]
    run_tree("sample golf.csv --target play --error 0.1 --out sample.csv")
    assert 0 < pl.read_csv("sample.csv").height <= size


@pytest.mark.parametrize("arguments", ["hide --max-confidence 0.5", "sample --error 0.1"])
def test_overwriting_release_requires_force(run_tree, arguments):
    Path("shared.csv").write_text("earlier")
    command = f"{arguments} golf.csv --target play --out shared.csv"
    secret = ["--secret", "outlook = sunny, humidity > 75 => no"] * ("hide" in arguments)
    assert "--force" in run_tree(command, *secret)[2]
    assert Path("shared.csv").read_text() == "earlier"
    assert run_tree(command, *secret, "--force")[0] == 0


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("fit golf.csv --target plai", 'no column "plai"'),
        ("fit golf.csv --target play --out tree.csv", ".json"),
        ("rules golf.csv", "not a valid saved tree"),
        ("hide golf.csv --target play --max-confidence 0.5 --out golf.csv", "also an input"),
        ("sample golf.csv --target play", "--error or --size"),
    ],
)
def test_invalid_arguments_exit_with_status_2(run_tree, command, message):
    status, _, error = run_tree(command)
    assert status == 2
    assert message in error
