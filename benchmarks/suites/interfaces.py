"""Each basket feature through each interface that supports it, at two data sizes."""

import os
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from secrets import token_hex
from typing import Any, NamedTuple
from unittest.mock import patch

import duckdb
import polars as pl

import ppdm_duck as ppdm
from benchmarks.report import Metric, Row, Table
from benchmarks.settings import Settings
from benchmarks.timing import PPDM_EXECUTABLE, time_call, time_process
from benchmarks.verification import require_equal
from ppdm_duck.engine.steps import quote_literal

ORDER_COUNTS = (20_000, 200_000)
MAX_GROWTH = 12
COLUMNS = {"basket": "order_id", "item": "sku"}
MINING_OPTIONS, HIDING_OPTIONS = ({**COLUMNS, "min_support": support} for support in (0.002, 0.01))
CONFIDENCE_OPTIONS = {**HIDING_OPTIONS, "min_confidence": 0.4}
TABLE_LAYOUT_OPTIONS = {
    "layout": "table",
    "basket": None,
    "item": ["store", "qty", "price"],
    "bins": {"price": [2, 5]},
    "min_support": 0.01,
}

Frames = dict[str, pl.DataFrame]


class Job(NamedTuple):
    """A function name, its options and the names of its input tables."""

    title: str
    function: str
    options: dict[str, Any]
    tables: tuple[str, ...] = ("lines",)


def generate_jobs(taxonomy: str) -> Iterator[Job]:
    def build_hide_job(title: str, options: dict[str, Any], secrets: str = "secrets") -> Job:
        return Job(f"`hide`, {title}", "hide", options, ("lines", secrets))

    yield Job("`itemsets`", "itemsets", MINING_OPTIONS)
    for kind in ("closed", "maximal", "generators"):
        yield Job(f"`itemsets`, {kind}", "itemsets", {**MINING_OPTIONS, "kind": kind})
    yield Job("`rules`", "rules", MINING_OPTIONS)
    for name, options in {
        "top_k": {**COLUMNS, "top_k": 1000},
        "consequent": {**MINING_OPTIONS, "consequent": "green paper"},
        "prune": {**MINING_OPTIONS, "prune": "redundant"},
        "measures": {**MINING_OPTIONS, "measures": "all"},
        "by": {**COLUMNS, "min_count": 3, "by": "customer"},
        "taxonomy": {**HIDING_OPTIONS, "taxonomy": taxonomy},
        "bins": TABLE_LAYOUT_OPTIONS,
    }.items():
        yield Job(f"`rules`, `{name}`", "rules", options)
    for function in ("support", "inverted_file"):
        yield Job(f"`{function}`", function, COLUMNS, ("lines", "secrets"))
    for method in ("search", "swa", "border", "matrix", "ilp_baskets"):
        yield build_hide_job(method, {**HIDING_OPTIONS, "method": method})
    for method in ("algo2a", "cr"):
        yield build_hide_job(method, {**CONFIDENCE_OPTIONS, "method": method})
    yield build_hide_job("`by`", {**HIDING_OPTIONS, "by": "store"})
    yield build_hide_job("`max_lift`", {**HIDING_OPTIONS, "max_lift": "typical"})
    yield build_hide_job("`keep`", {**HIDING_OPTIONS, "keep": ["qty", "price"]})
    yield build_hide_job("`pseudonymize`", {**HIDING_OPTIONS, "pseudonymize": ["order_id"]})
    yield build_hide_job("`taxonomy`", {**HIDING_OPTIONS, "taxonomy": taxonomy}, "categories")
    yield build_hide_job("`bins`", TABLE_LAYOUT_OPTIONS, "cells")
    yield Job("`audit`", "audit", HIDING_OPTIONS, ("lines", "released", "secrets"))
    yield Job("`hide_patterns`", "hide_patterns", {}, ("rules", "secrets"))


def run_suite(settings: Settings) -> Iterator[Table]:
    note = (
        f"Seconds on the demo store, for {ORDER_COUNTS[0]:,} and {ORDER_COUNTS[1]:,} orders of "
        "about four lines, with three secrets. A command is a whole process, from Parquet to "
        "Parquet. An audit computes the verdict, and on the command line also the side effects. "
        "All interfaces return the same row count. Growth is the highest large-to-small time "
        "ratio of any interface."
    )
    taxonomy = settings.scratch_directory / "taxonomy.parquet"
    _build_taxonomy(ppdm.demo_store()["sku"]).write_parquet(taxonomy)
    with patch.dict(os.environ, PPDM_KEY=token_hex()):
        small_seconds, large_seconds = (
            dict(_time_jobs(order_count, taxonomy, settings.scratch_directory))
            for order_count in ORDER_COUNTS
        )
    yield Table(
        "Baskets",
        note,
        [_build_row(title, small_seconds[title], large_seconds[title]) for title in small_seconds],
    )


def _build_row(title: str, small_seconds: dict[str, float], large_seconds: dict[str, float]) -> Row:
    cells = {
        name: f"{small_seconds[name]:#.2g}, {large_seconds[name]:#.2g}" for name in small_seconds
    }
    growth = Metric(
        max(large_seconds[name] / small_seconds[name] for name in small_seconds),
        max_target=MAX_GROWTH,
    )
    return {"Job": title, **cells, "Growth": growth}


def _build_taxonomy(products: pl.Series) -> pl.DataFrame:
    """Group products by initial letter, and the initials by half of the alphabet."""
    edges = {(product, f"{product[0]}*") for product in products.unique()}
    edges |= {(initial, "a-l" if initial < "m" else "m-z") for _, initial in edges}
    return pl.DataFrame(sorted(edges), schema=["item", "parent"], orient="row")


def _build_frames(order_count: int) -> Frames:
    lines = ppdm.demo_store(order_count)
    secrets = pl.DataFrame(
        {
            "antecedent": [["skim milk"], ["beer", "crisps"], ["flour"]],
            "consequent": [["green paper"], ["cola"], ["eggs"]],
        }
    )
    return {
        "lines": lines,
        "secrets": secrets,
        "categories": pl.DataFrame({"itemset": [["g*", "s*"]]}),
        "cells": pl.DataFrame({"itemset": [["price=2..5", "qty=2", "store=Harbour"]]}),
        "released": ppdm.hide(lines, secrets, **HIDING_OPTIONS).data,
        "rules": ppdm.rules(ppdm.demo_store(), **COLUMNS, min_count=6).sample(order_count, seed=0),
    }


def _time_jobs(
    order_count: int, taxonomy: Path, directory: Path
) -> Iterator[tuple[str, dict[str, float]]]:
    frames = _build_frames(order_count)
    with ppdm.register(duckdb.connect()) as connection:
        for name, frame in frames.items():
            connection.from_arrow(frame.to_arrow()).create(name)
            frame.write_parquet(directory / f"{name}.parquet")
        for job in generate_jobs(str(taxonomy)):
            calls = {
                "Python": partial(_run_in_python, job, frames),
                "LazyFrame": partial(_run_in_python, job, frames, is_lazy=True),
                "SQL": partial(_run_in_sql, job, connection),
            }
            measurements = {name: time_call(call, min_runs=2) for name, call in calls.items()}
            seconds = time_process(_build_command(job), directory, runs=1)
            measurements["Command"] = seconds, pl.read_parquet(directory / "result.parquet")
            for name, (_, actual) in measurements.items():
                require_equal(
                    f"{job.title}, {name}", actual.height, measurements["Python"][1].height
                )
            yield job.title, {name: seconds for name, (seconds, _) in measurements.items()}
    for title, call, flags in _generate_file_jobs(frames, directory):
        command = [
            *_build_command(Job(title, "hide", HIDING_OPTIONS, ("lines", "secrets"))),
            *flags,
        ]
        yield (
            title,
            {"Python": time_call(call)[0], "Command": time_process(command, directory, runs=1)},
        )


def _run_in_python(job: Job, frames: Frames, *, is_lazy: bool = False) -> pl.DataFrame:
    data, *other_tables = (frames[name] for name in job.tables)
    result = getattr(ppdm, job.function)(
        data.lazy() if is_lazy else data, *other_tables, **job.options
    )
    result_attribute = {"hide": "data", "audit": "secrets", "hide_patterns": "patterns"}.get(
        job.function
    )
    return (getattr(result, result_attribute) if result_attribute else result).lazy().collect()


def _run_in_sql(job: Job, connection: duckdb.DuckDBPyConnection) -> pl.DataFrame:
    def format_value(value: Any) -> str:
        return (
            repr(value) if isinstance(value, dict) else quote_literal(value)
        )  # a struct, not a map

    named_arguments = (f'"{name}" := {format_value(value)}' for name, value in job.options.items())
    arguments = ", ".join([*map(quote_literal, job.tables), *named_arguments])
    return connection.sql(f"from ppdm_{job.function}({arguments})").pl()


def _build_command(job: Job) -> list[str | Path]:
    files = [f"{name}.parquet" for name in job.tables]
    if len(files) > 1:
        files[-1] = f"--{'patterns' if job.function == 'support' else 'secrets'}={files[-1]}"
    flags = [
        f"--{name.replace('_', '-')}={flag_value}"
        for name, value in job.options.items()
        for flag_value in _to_flag_values(value)
    ]
    flags += ["--force"] * (job.function == "hide")
    return [PPDM_EXECUTABLE, job.function.replace("_", "-"), *files, *flags, "--out=result.parquet"]


def _to_flag_values(value: Any) -> list[Any]:
    if isinstance(value, dict):
        return [f"{name}={','.join(map(str, edges))}" for name, edges in value.items()]
    return value if isinstance(value, list) else [value] * (value is not None)


def _generate_file_jobs(
    frames: Frames, directory: Path
) -> Iterator[tuple[str, Callable[[], object], list[str]]]:
    """Yield the title, call and flags of the jobs that write a file, which SQL does not support."""
    hide = partial(ppdm.hide, frames["lines"], frames["secrets"], **HIDING_OPTIONS)
    ledger, report = directory / "store.ledger", directory / "report.html"
    ledger.unlink(missing_ok=True)
    hide(ledger=ledger)
    yield "`hide`, on a ledger", partial(hide, ledger=ledger), [f"--ledger={ledger}"]
    yield (
        "`hide` and its report",
        lambda: ppdm.write_report(hide().audit, report),
        [f"--report={report}"],
    )
