"""Small jobs that together build a step from every SQL file. Most are planned and not run."""

from collections.abc import Iterator
from contextlib import contextmanager
from string import Template
from tempfile import TemporaryDirectory
from unittest.mock import patch

import duckdb
import polars as pl
import pytest
from typer.testing import CliRunner

import ppdm_duck as ppdm
from ppdm_duck.backends import column_checks
from ppdm_duck.backends.remote_table import open_remote_table
from ppdm_duck.backends.warehouse import ColumnType
from ppdm_duck.engine.session import Session
from ppdm_duck.engine.steps import (
    Sql,
    Step,
    compile_query,
    create_empty_relation,
    create_frame_step,
    quote_literal,
)
from ppdm_duck.io.patterns import read_patterns
from ppdm_duck.publishing.options import parse_hide_options
from ppdm_duck.publishing.runner import build_release_plan
from ppdm_duck.surfaces import cli

# No column has a name that a SQL file uses, so a file can read it only through a placeholder.
LINES = pl.DataFrame(
    {
        "order_id": [1, 1, 2, 2, 3, 4],
        "sku": ["tea", "jam", "tea", "jam", "tea", "jam"],
        "line_no": [1, 2, 1, 2, 1, 1],
        "qty": [1, 2, 1, 1, 3, 1],
        "store": ["north", "north", "south", "south", "north", "south"],
        "shopper": [7, 7, 8, 8, 9, 9],
    }
)
COLUMNS = {"basket": "order_id", "item": "sku"}
SECRETS = [["tea", "jam"]]
TABLES = {
    "lines": LINES,
    "blocked": LINES.with_columns(ppdm_unknown=pl.col("sku")),
    "lists": LINES.group_by("order_id").agg("sku"),
    "flags": pl.DataFrame({"order_id": [1], "tea": [True], "jam": [True]}),
    "people": pl.DataFrame({"order_id": [1], "age": [30], "town": ["Leeds"]}),
    "itemsets": pl.DataFrame({"itemset": SECRETS, "count": [2], "support": [0.5]}),
    "rules": pl.DataFrame({"antecedent": [["tea"]], "consequent": [["jam"]], "confidence": [0.5]}),
    "edits": pl.DataFrame({"basket": [1], "item": ["tea"]}),
    "taxonomy": pl.DataFrame({"item": ["tea"], "parent": ["drink"]}),
}
# The steps of a stored macro refer to its parameters as `ppdm_<name>`.
STORED_MACRO_ARGUMENTS = {
    "data": "lines",
    "released": "lines",
    "secrets": "itemsets",
    "patterns": "itemsets",
    "edits": "edits",
    **COLUMNS,
    "min_count": 2,
    "min_support": 0.5,
    "margin": 0.1,
    "seed": "seed",
}


def record_sample_steps(connection: duckdb.DuckDBPyConnection) -> dict[Step, dict[str, object]]:
    """Return each step that the jobs build, with the arguments of its stored macro, if any.

    The tables that the steps read by name are registered on `connection`.
    """
    for name, rows in TABLES.items():
        connection.register(name, rows.to_arrow())
    with _record_steps() as stored_macro_steps:
        _run_command("compile macros")
    with _record_steps() as steps:
        _plan_macros(connection)
        _plan_python_jobs()
        _compile_scripts()
        _plan_warehouse_release()
    return {
        **{step: {} for step in [*steps, *_record_compiler_templates()]},
        **dict.fromkeys(stored_macro_steps, STORED_MACRO_ARGUMENTS),
    }


def _plan_macros(connection: duckdb.DuckDBPyConnection) -> None:
    ppdm.register(connection)
    # This shadows DuckDB's `query`, so that a macro returns its SQL without binding it.
    connection.execute("create temp macro query(statement) as table select statement")
    for name, tables, options in _list_macro_calls():
        arguments = [
            *map(quote_literal, tables.split()),
            *(f'"{option}" := {quote_literal(value)}' for option, value in options.items()),
        ]
        connection.execute(f"from ppdm_{name}({', '.join(arguments)})").fetchall()


def _list_macro_calls() -> Iterator[tuple[str, str, dict[str, object]]]:
    threshold = {**COLUMNS, "min_count": 2}
    for method, promise in ppdm.methods()["name", "promise"].rows():
        confidence = {} if promise == "support" else {"min_confidence": 0.5}
        yield "hide", "lines rules", {**threshold, **confidence, "method": method}
    for options in (
        {"by": "store", "protect": [["tea"]], "cost": "qty", "max_cost": 9, "max_lost": 9},
        {"max_lift": "typical", "max_confidence": 0.5, "block_inference": True},
        {"keep": ["line_no", "qty", "shopper"], "renumber": "line_no", "recompute": "qty"},
        {"keep": "shopper", "pseudonymize": "shopper", "key": "0123456789abcdef" * 2},
        {"taxonomy": "taxonomy", "keep": "qty"},
        {"method": "swa", "window": 2},
    ):
        yield "hide", "lines itemsets", threshold | options
    yield "hide", "lines itemsets", {**COLUMNS, "method": "swa", "disclosure": [0.5, 0.2]}
    yield "hide", "lines itemsets", {**COLUMNS, "max_lift": 1.5}
    yield "hide", "lines itemsets", {**threshold, "basket": ["store", "order_id"]}
    for table, options in {
        "lists": {**COLUMNS, "layout": "lists"},
        "flags": {"basket": "order_id", "layout": "onehot"},
        "people": {"basket": "order_id", "layout": "table", "bins": {"age": [40]}},
    }.items():
        yield "hide", f"{table} itemsets", {**options, "min_count": 2}

    audit = {**threshold, "min_confidence": 0.5}
    for result in ("secrets", "checks", "unchecked", "summary", "exposure", "extensions"):
        yield "audit", "lines lines rules", {**audit, "result": result}
    yield "audit", "lines lines rules", {**audit, "predicted": True, "hidden_by": "confidence"}
    yield "audit", "lines blocked rules", {**audit, "hidden_by": "interval"}
    for result in ("patterns", "summary", "blocked"):
        yield "hide_patterns", "rules itemsets", {"result": result}

    for name in ("itemsets", "rules"):
        yield name, "lines", {**threshold, "by": "store", "contains": ["tea"]}
        yield name, "lines", {**threshold, "taxonomy": "taxonomy"}
        yield name, "blocked", {**threshold, "intervals": True}
    yield "support", "lines itemsets", COLUMNS
    yield "drop", "lines edits", COLUMNS
    yield "evaluate", "rules lines", COLUMNS
    yield "recommend", "lines rules", {**COLUMNS, "rank_by": "confidence"}
    events = {"sequence": "shopper", "order": "order_id", "item": "sku"}
    yield "sequences", "lines", {**events, "min_count": 2}
    response = {"retain": 0.9, "insert": 0.1}
    yield "randomize", "lines lines", COLUMNS | response
    yield "randomized_itemsets", "lines", threshold | response
    yield "reconstruct", "itemsets", {"baskets": 4}


def _plan_python_jobs() -> None:
    """Plan the jobs that have no macro."""
    with TemporaryDirectory() as directory:
        options = {**COLUMNS, "method": "swa", "min_count": 2, "ledger": f"{directory}/ledger"}
        ppdm.hide(LINES, SECRETS, **options)
        more_lines = pl.concat([LINES, LINES.with_columns(pl.col("order_id") + 4)])
        ppdm.hide(more_lines, SECRETS, **options)
    with _stop_at_first_query():
        ppdm.parties.horizontal([LINES] * 2, **COLUMNS, items=["jam", "tea"], min_count=5)
    with _stop_at_first_query():
        sites = [TABLES["people"], TABLES["flags"]]
        ppdm.parties.vertical_tree(sites, on="order_id", target="town")
    with _stop_at_first_query():  # Only a large table is deduplicated.
        rows = LINES["store", "sku"].sample(100_000, with_replacement=True, seed=0)
        ppdm.trees.fit(rows, target="sku")


def _compile_scripts() -> None:
    source = "--dialect duckdb --table lines --basket order_id --item sku --min-count 2"
    _run_command(f"compile itemsets {source} --max-len 1")
    _run_command(f"compile rules {source} --max-len 2")
    _run_command(f"compile audit {source} --released lines --secret tea,jam")


def _plan_warehouse_release() -> None:
    """Plan what only a live warehouse runs. The local table `lines` stands in for its table."""
    options = parse_hide_options({**COLUMNS, "min_count": 2, "keep": "qty", "by": "store"})
    types = {name: ColumnType(dtype) for name, dtype in LINES.schema.items()}
    original = open_remote_table("lines", types, options.columns_to_read)
    # The deferred check would fetch a sample from the warehouse.
    no_problems = create_empty_relation(message="varchar")
    with patch.object(column_checks, "defer_frame", return_value=no_problems):
        build_release_plan(original, create_frame_step(read_patterns(SECRETS)), options)
    open_remote_table("lines", types, options.columns).add_withheld_columns(original, ["store"])


def _record_compiler_templates() -> list[Step]:
    """Return a step for each template that `compile_query` wraps around a build side."""
    rows = Step("rows", "select 1 as order_id", is_materialized=True, is_build_side=True)
    with patch.object(Template, "substitute", autospec=True) as spy:
        spy.side_effect = Template.safe_substitute
        compile_query(Step("result", "from $rows", {"rows": rows}))
    return [
        Step("wrapper", args[0].template, {name: Sql(text) for name, text in fragments.items()})
        for args, fragments in spy.call_args_list
        if fragments
    ]


def _run_command(arguments: str) -> None:
    result = CliRunner().invoke(cli.app, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output


@contextmanager
def _record_steps() -> Iterator[list[Step]]:
    steps, initialize = [], Step.__init__

    def record_step(step, *args, **kwargs):
        initialize(step, *args, **kwargs)
        steps.append(step)

    with patch.object(Step, "__init__", record_step):
        yield steps


class _QueryStartedError(Exception):
    """Stops a job whose plan is built."""


@contextmanager
def _stop_at_first_query() -> Iterator[None]:
    with (
        patch.object(Session, "fetch_frame", side_effect=_QueryStartedError),
        pytest.raises(_QueryStartedError),
    ):
        yield
