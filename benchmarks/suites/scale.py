"""Rules, hiding and the audit on large Parquet files, through every surface."""

from collections.abc import Iterator
from itertools import product
from pathlib import Path

import polars as pl

import ppdm_duck as ppdm
from benchmarks import store
from benchmarks.report import Cell, Failure, Metric, Table
from benchmarks.settings import Settings
from benchmarks.timing import (
    PPDM_EXECUTABLE,
    Command,
    ProcessError,
    build_python_command,
    run_process,
)
from benchmarks.verification import require_equal

SURFACES = ("python", "sql", "cli")
JOBS = ("rules", "hide", "audit")
MIN_SUPPORT, MIN_CONFIDENCE, SECRET_COUNT = 0.001, 0.3, 100

_PYTHON_TEMPLATES = {
    "rules": "ppdm.rules('{data}', min_support={support}, min_confidence={confidence})"
    ".write_parquet('{out}')",
    "hide": "ppdm.hide('{data}', pl.read_parquet('secrets.parquet'), min_support={support})"
    ".data.write_parquet('{out}')",
    "audit": "audit = ppdm.audit('{data}', '{released}', pl.read_parquet('secrets.parquet'), "
    "min_support={support}); print(audit); assert audit.passed",
}
_SQL_TEMPLATES = {
    "rules": "ppdm_rules('{data}', min_support := {support}, min_confidence := {confidence})",
    "hide": "ppdm_hide('{data}', 'secrets.parquet', min_support := {support})",
    "audit": "ppdm_audit('{data}', '{released}', 'secrets.parquet', min_support := {support}, "
    "result := 'summary')",
}
_CLI_TEMPLATES = {
    "rules": "{data} --min-support {support} --min-confidence {confidence} --out {out}",
    "hide": "{data} --secrets secrets.parquet --min-support {support} --out {out}",
    "audit": "{data} {released} --secrets secrets.parquet --min-support {support}",
}
_SQL_RUNNER_SCRIPT = (
    "import sys, duckdb, ppdm_duck; ppdm_duck.register(duckdb.connect()).execute(sys.argv[1])"
)


def run_suite(settings: Settings) -> Iterator[Table]:
    directory = settings.scratch_directory
    _sample_secrets().write_parquet(directory / "secrets.parquet")
    for row_count in {store.CHUNK_ROWS, *settings.row_counts}:
        if not (directory / _get_input_name(row_count)).exists():
            store.write_parquet(directory / _get_input_name(row_count), row_count)
    note = (
        f"Generated Parquet with {store.PRODUCT_COUNT:,} text items, at support {MIN_SUPPORT} and "
        f"confidence {MIN_CONFIDENCE}, with {SECRET_COUNT} of the mined rules as secrets. The "
        "audit includes side effects. Each figure is one whole process, which writes its result; "
        "SQL runs under `memory_limit = '2GB'`. Memory is the resident peak."
    )
    table = Table("Scale", note)
    output_row_counts: dict[tuple[str, int], int] = {}
    for job, surface in product(settings.jobs, settings.surfaces):
        row: dict[str, Cell] = {"Job": job, "Surface": surface}
        seconds = {}
        # A warm-up run compiles the kernels.
        run_process(_prepare_command(job, surface, store.CHUNK_ROWS, directory), directory)
        for row_count in settings.row_counts:
            size_label = f"{row_count // 10**6}M rows"
            try:
                process = run_process(
                    _prepare_command(job, surface, row_count, directory), directory
                )
            except ProcessError as error:
                row[f"{size_label}, s"] = Failure(" ".join(str(error).split())[-200:])
                continue
            row[f"{size_label}, s"] = seconds[row_count] = process.seconds
            row[f"{size_label}, GiB"] = Metric(
                process.peak_bytes / 2**30, max_target=4, template="{:.2f}"
            )
            output_path = directory / _get_output_name(job, row_count)
            if job != "audit":
                output_row_count = pl.scan_parquet(output_path).select(pl.len()).collect().item()
                expected = output_row_counts.setdefault((job, row_count), output_row_count)
                require_equal(
                    f"{job} on {size_label}, row count of {surface}", output_row_count, expected
                )
            elif surface == "sql":  # The other surfaces exit with an error if the audit fails.
                failure = pl.read_parquet(output_path)["hiding_failure"].item()
                require_equal(f"hiding failure on {size_label}", failure, 0)
        if len(seconds) > 1:
            min_rows, max_rows = min(seconds), max(seconds)
            row["Growth"] = Metric(
                seconds[max_rows] / seconds[min_rows], max_target=1.2 * max_rows / min_rows
            )
        table.rows.append(row)
    yield table


def _sample_secrets() -> pl.DataFrame:
    """Sample rules with distinct itemsets, at twice `MIN_SUPPORT` to be frequent at any size."""
    rules = ppdm.rules(
        store.generate_chunk(0), min_support=2 * MIN_SUPPORT, min_confidence=MIN_CONFIDENCE
    )
    itemset = pl.concat_list("antecedent", "consequent").list.sort()
    distinct_rules = rules.sort("antecedent", "consequent").filter(itemset.is_first_distinct())
    return distinct_rules.sample(SECRET_COUNT, seed=0).select("antecedent", "consequent")


def _get_input_name(row_count: int) -> str:
    return f"store-{row_count}.parquet"


def _get_output_name(job: str, row_count: int) -> str:
    return f"{job}-{row_count}.parquet"


def _prepare_command(job: str, surface: str, row_count: int, directory: Path) -> Command:
    """Create the job's missing input, delete its previous output and return its command."""
    sanitized_name = _get_output_name("hide", row_count)
    output_name = _get_output_name(job, row_count)
    if job == "audit" and not (directory / sanitized_name).exists():
        run_process(_prepare_command("hide", "cli", row_count, directory), directory)
    (directory / output_name).unlink(missing_ok=True)
    placeholders = {
        "data": _get_input_name(row_count),
        "released": sanitized_name,
        "out": output_name,
        "support": str(MIN_SUPPORT),
        "confidence": str(MIN_CONFIDENCE),
    }
    if surface == "python":
        code = _PYTHON_TEMPLATES[job].format(**placeholders)
        return build_python_command(f"import polars as pl, ppdm_duck as ppdm; {code}")
    if surface == "sql":
        macro_call = _SQL_TEMPLATES[job].format(**placeholders)
        query = f"set memory_limit = '2GB'; copy (from {macro_call}) to '{output_name}'"
        return build_python_command(_SQL_RUNNER_SCRIPT, query)
    return [PPDM_EXECUTABLE, job, *_CLI_TEMPLATES[job].format(**placeholders).split()]
