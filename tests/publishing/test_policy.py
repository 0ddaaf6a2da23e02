"""Policy files."""

import json
from pathlib import Path

import polars as pl
import pytest

from ppdm_duck.surfaces.api.hiding import release
from tests.publishing.helpers import compute_support, create_orders, find_differing_items

BASE_POLICY = 'version = 1\nsource = "orders*.csv"\noutput = "out/shared.csv"\nmin_support = 0.2\n'
LIST_POLICY = BASE_POLICY + 'secrets = ["a => b"]\n'
FILTER_POLICY = (
    BASE_POLICY + "[secret_rules]\nwhere = \"support > 0.4 and antecedent = ['a'] -- rivals\"\n"
)


@pytest.fixture
def policy(run):
    """Return a policy path outside the working directory, with glob characters in its parent."""
    Path("job[1]/out").mkdir(parents=True)
    create_orders(1).write_csv("job[1]/orders.csv")
    return Path("job[1]/shop.toml")


def list_job_files(policy):
    paths = (path for path in policy.parent.rglob("*.*") if path.suffix != ".lock")
    return {path.relative_to(policy.parent).as_posix() for path in paths}


def test_policy_runs_repeatedly_with_one_ledger(run, policy):
    policy.write_text(LIST_POLICY + 'keep = "store"\nperiod = "day"\nprotect = ["a"]\neffort = 1')
    assert run("release", policy)[0] == 0
    first = pl.read_csv(output_path := policy.parent / "out/shared.csv", glob=False)
    create_orders(2).write_csv(policy.with_name("orders2.csv"))
    assert run("release", policy)[0] == 0
    second = pl.read_csv(output_path, glob=False)
    assert (find_differing_items(first, second), compute_support(second) < 0.2) == (set(), True)
    assert second.filter(item="a").height == create_orders(1, 2).filter(item="a").height
    assert {"shop.ledger", "out/shared.csv"} < list_job_files(policy)


def test_dry_run_writes_no_file_and_real_run_writes_all(run, policy):
    policy.write_text(LIST_POLICY + 'report = "report.json"\nedits = "edits.csv"\nledger = "kept"')
    status, output, _ = run("release", policy, "--dry-run")
    assert (status, "Would delete" in output) == (0, True)
    assert list_job_files(policy) == {"orders.csv", "shop.toml"}
    assert (
        release(policy).edits.height == len(policy.with_name("edits.csv").read_text().split()) - 1
    )
    assert json.loads(policy.with_name("report.json").read_text())
    assert policy.with_name("kept").exists()


def test_selected_secrets_stay_hidden_when_they_no_longer_match(policy):
    policy.write_text(FILTER_POLICY)
    assert release(policy).audit.secrets["secret"].to_list() == [["a", "b"]]
    policy.write_text(FILTER_POLICY.replace("0.4", "0.99"))
    create_orders(2).write_csv(policy.with_name("orders.csv"))
    later = release(policy)
    assert (later.audit.secrets.height, compute_support(later.data) < 0.2) == (1, True)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (LIST_POLICY + "min_suport = 0.1", 'The nearest is "min_support"'),
        (LIST_POLICY + 'margin = "0.1"', '"margin" has the wrong type. Give a valid number.'),
        (LIST_POLICY + "max_lost = true", "Give a valid integer."),
        (LIST_POLICY + "keep = [1]", "Give a valid string."),
        (LIST_POLICY + 'max_lift = "usual"', "Give a valid number; or 'typical'."),
        (LIST_POLICY + 'key = "hunter2"', "PPDM_KEY"),
        (LIST_POLICY + "by = ", "not valid TOML"),
        (LIST_POLICY + 'report = "report.pdf"', ".html, .json"),
        (LIST_POLICY + 'ledger = "out/shared.csv"', "also an input"),
        (LIST_POLICY + 'ledger = "shop.toml"', "also an input"),
        (LIST_POLICY.replace("version = 1", ""), "no version"),
        (LIST_POLICY.replace("version = 1", "version = 2"), "version 2"),
        (LIST_POLICY.replace("output", "# output"), 'no "output"'),
        (BASE_POLICY, "no secrets"),
        (FILTER_POLICY.replace("0.4", "0.99"), "no secrets"),
        (FILTER_POLICY.replace("support >", "suport >"), "not a condition"),
        (FILTER_POLICY + "max_length = 2", 'The nearest is "max_len"'),
        (BASE_POLICY + "[secret_rules]", 'no "where"'),
    ],
)
def test_invalid_policy_reports_cause_and_writes_nothing(run, policy, text, message):
    policy.write_text(text)
    status, _, error = run("release", policy)
    assert (status, message in error, error.count("\n")) == (2, True, 1), error
    assert list_job_files(policy) == {"orders.csv", "shop.toml"}
