"""Every interface takes its options from one declaration, and rejects the same combinations."""

import json
from inspect import Parameter, signature

import polars as pl
import pytest
import typer

import ppdm_duck as ppdm
from ppdm_duck.auditing.options import AuditOptions
from ppdm_duck.counting.options import MatchingOptions
from ppdm_duck.io.columns import ColumnOptions
from ppdm_duck.mining.queries import (
    EvaluationOptions,
    ItemsetQuery,
    RecommendationOptions,
    RuleQuery,
)
from ppdm_duck.options import POSTGRES, SCRIPT, SPARK, get_options
from ppdm_duck.publishing.options import HideOptions
from ppdm_duck.surfaces.cli import app
from tests.helpers.naive import create_rows

OPTIONS_CLASSES = {
    "hide": [HideOptions],
    "audit": [AuditOptions],
    "itemsets": [ColumnOptions, ItemsetQuery],
    "rules": [ColumnOptions, RuleQuery],
    "support": [ColumnOptions],
    "inverted_file": [ColumnOptions, MatchingOptions],
    "drop": [ColumnOptions],
    "evaluate": [ColumnOptions, EvaluationOptions],
    "recommend": [ColumnOptions, RecommendationOptions],
}
OUTPUT_PARAMETERS = {"previous", "ledger", "dry_run", "into"}
ROWS = create_rows("ab*9 c*9").with_columns(store=pl.lit("north"), price=2)
SECRETS = [ppdm.Rule(["a"], ["b"])]
# Each is added to `min_count=3`.
INVALID_COMBINATIONS = [
    {"min_support": 0.1},
    {"damage_support": 0.1},
    {"max_cost": 5},
    {"item": "basket"},
    {"window": 5},
    {"disclosure": 0.5},
    {"renumber": "price"},
    {"method": "iga", "effort": 2.0},
    {"method": "iga", "cost": "price"},
    {"method": "iga", "protect": ["a"]},
    {"method": "iga", "max_lift": 2.0},
    {"method": "iga", "max_confidence": 0.5},
    {"method": "iga", "window": 5},
    {"method": "iga", "disclosure": [0.5, 0.5]},
    {"method": "algo1b"},
    {"disclosure": 0.5, "margin": 0.3, "method": "iga"},
    {"disclosure": 0.5, "by": "store", "method": "iga"},
    {"disclosure": 0.5, "block_inference": True, "method": "iga"},
    {"method": "algo1b", "by": "store", "min_confidence": 0.5},
    {"method": "algo1b", "block_inference": True, "min_confidence": 0.5},
    {"method": "algo1a", "keep": "price", "min_confidence": 0.5},
    {"method": "cr", "max_deletions": 5, "min_confidence": 0.5},
    {"method": "cr", "layout": "onehot", "min_confidence": 0.5},
    {"method": "cr", "layout": "table", "min_confidence": 0.5},
    {"method": "reconstruct", "keep": "price", "period": "store", "max_deletions": 5},
    {"method": "reconstruct", "basket": ["basket", "store"]},
    {"layout": "table", "cost": "price"},
    {"keep": "price", "renumber": "price", "recompute": "price"},
    {"min_support": 0.1, "method": "iga", "effort": 2.0, "max_lift": 2.0, "max_cost": 5},
]


def get_declared_options(function_name):
    options = {}
    for options_class in OPTIONS_CLASSES[function_name]:
        options |= get_options(options_class)
    if function_name not in ("hide", "drop"):
        del options["keep"]
    return options


@pytest.mark.parametrize("name", OPTIONS_CLASSES)
def test_python_signature_matches_the_declaration(name):
    defaults = {
        parameter.name: parameter.default
        for parameter in signature(getattr(ppdm, name)).parameters.values()
        if parameter.kind is Parameter.KEYWORD_ONLY and parameter.name not in OUTPUT_PARAMETERS
    }
    assert defaults == {name: option.default for name, option in get_declared_options(name).items()}


@pytest.mark.parametrize("name", OPTIONS_CLASSES)
def test_macro_and_command_take_every_declared_option(connection, name):
    options = get_declared_options(name)
    query = "select parameters from duckdb_functions() where function_name = ?"
    [(parameters,)] = connection.execute(query, [f"ppdm_{name}"]).fetchall()
    assert options.keys() <= set(parameters)
    if command := typer.main.get_command(app).commands.get(name.replace("_", "-")):
        flags = {parameter.name for parameter in command.params}
        assert {name for name, option in options.items() if option.flag} <= flags


@pytest.fixture
def interfaces(in_sql, run, tmp_path):
    """Return pairs of a remote backend (or None) and a function that calls `hide` with options."""

    def run_command(*arguments):
        status, _, error = run(*arguments)
        assert status == 2
        raise ppdm.OptionError(error.removeprefix("Error: ").strip())

    def build_flags(options):
        return [
            f"--{name.replace('_', '-')}" + ("" if value is True else f"={value}")
            for name, values in options.items()
            for value in (values if isinstance(values, list) else [values])
        ]

    def hide_by_command(options):
        run_command("hide", "in.parquet", "--secret=a => b", "--dry-run", *build_flags(options))

    def hide_by_policy(options):
        files = {"version": 1, "source": "in.parquet", "output": "out.csv", "secrets": ["a => b"]}
        lines = (f"{name} = {json.dumps(value)}\n" for name, value in (files | options).items())
        (tmp_path / "job.toml").write_text("".join(lines))
        ppdm.release(tmp_path / "job.toml")

    def compile_script(options):
        table_flags = ["--dialect=duckdb", "--table=lines", "--into=shared", "--secret=a => b"]
        run_command("compile", "hide", *table_flags, *build_flags({"method": "search"} | options))

    ROWS.write_parquet(tmp_path / "in.parquet")
    # Options are checked before a connection is made.
    remote_table = ppdm.PostgresTable(f"host={tmp_path}", "lines")
    return [
        (None, lambda options: ROWS.lazy().ppdm.hide(SECRETS, **options)),
        (None, lambda options: in_sql("hide", ROWS, SECRETS, **options)),
        (None, hide_by_command),
        (None, hide_by_policy),
        (POSTGRES, lambda options: ppdm.hide(remote_table, SECRETS, into="shared", **options)),
        (SCRIPT, compile_script),
    ]


def get_error(hide, options):
    with pytest.raises(ppdm.OptionError) as error:
        hide(options)
    return str(error.value)


@pytest.mark.parametrize("combination", INVALID_COMBINATIONS, ids=str)
def test_every_interface_gives_same_error_for_invalid_combination(interfaces, combination):
    options = combination | {"min_count": 3}
    expected = get_error(lambda options: ppdm.hide(ROWS, SECRETS, **options), options)
    assert any(name in expected for name in combination)

    declared = get_options(HideOptions)
    for backend, hide in interfaces:
        if backend == SCRIPT and any(SCRIPT not in declared[name].backends for name in options):
            continue  # `ppdm compile` has no flag for that option.
        message = get_error(hide, options)
        assert message == expected if backend is None else expected in message


def test_all_conflicts_are_reported_at_once():
    options = INVALID_COMBINATIONS[-1] | {"min_count": 3}
    message = get_error(lambda options: ppdm.hide(ROWS, SECRETS, **options), options)
    assert [name for name in options if name not in message] == []


@pytest.mark.server
def test_spark_gives_same_error_for_invalid_combination(spark):
    options = INVALID_COMBINATIONS[-1] | {"min_count": 3}
    expected = get_error(lambda options: ppdm.hide(ROWS, SECRETS, **options), options)
    message = get_error(lambda options: ppdm.hide(spark.range(1), SECRETS, **options), options)
    assert message == f"max_lift is not supported on {SPARK}, only on DuckDB. {expected}"
