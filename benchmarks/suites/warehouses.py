"""Online Retail in PostgreSQL and in plain DuckDB, through each interface, at two sizes."""

import subprocess
from collections.abc import Callable, Iterator
from time import perf_counter

import duckdb
import polars as pl

import ppdm_duck as ppdm
from benchmarks.report import Table
from benchmarks.settings import Settings
from benchmarks.timing import PPDM_EXECUTABLE
from benchmarks.verification import require_equal
from tests.helpers.engines import DuckDb, Postgres
from tests.helpers.postgres import build_database_url, start_cluster

SECRETS = [["22697", "22699"], ["22386", "85099B"]]
OPTIONS = {"basket": "InvoiceNo", "item": "StockCode", "min_support": 0.01}
FLAGS = ["--basket=InvoiceNo", "--item=StockCode", "--min-support=0.01"]
SECRET_FLAGS = [f"--secret={', '.join(secret)}" for secret in SECRETS]


def run_suite(settings: Settings) -> Iterator[Table]:
    note = (
        "Online Retail, and ten copies of it, at 1% with two secrets; a new PostgreSQL cluster "
        "with its default settings but for `fsync`. Scripts mine up to four items, and hide by "
        "`swa`. The command's audit also mines both tables, for side effects. Each result has the "
        "rows that Python finds in a frame. One run each, in seconds."
    )
    table = Table("Warehouses", note)
    lines = pl.read_csv(settings.data_directory / "online_retail.csv.gz", infer_schema=False)
    for copies in (1, 10):
        rows = pl.concat(
            lines.select(pl.col("InvoiceNo") + f"/{copy}", "StockCode") for copy in range(copies)
        )
        with start_cluster() as cluster, duckdb.connect() as connection:
            server, embedded = Postgres(build_database_url(cluster)), DuckDb(connection)
            for engine in (server, embedded):
                engine.create_table("orders", rows)
            server.execute("analyze")
            interfaces = {
                "PostgreSQL, Python": (server, _build_python_jobs(server), "search"),
                "PostgreSQL, command line": (server, _build_cli_jobs(server), "search"),
                "PostgreSQL, script": (server, _build_script_jobs(server), "swa"),
                "DuckDB, script": (embedded, _build_script_jobs(embedded), "swa"),
            }
            for name, (engine, jobs, method) in interfaces.items():
                seconds = {job: _time_once(call) for job, call in jobs.items()}
                expected = ppdm.hide(rows, SECRETS, **OPTIONS, method=method).data
                is_equal = engine.pop_table("shared").sort(pl.all()).equals(expected.sort(pl.all()))
                require_equal(f"the release by {name}", is_equal, True)
                if "script" in name:
                    actual_rules = engine.pop_table("found")["antecedent", "consequent", "count"]
                    expected_rules = ppdm.rules(rows, **OPTIONS, max_len=4)[actual_rules.columns]
                    require_equal(
                        f"the rules by {name}",
                        sorted(actual_rules.rows()),
                        sorted(expected_rules.rows()),
                    )
                    require_equal("the verdict", engine.pop_table("verdicts")["hidden"].all(), True)
                table.rows.append({"Interface": name, "Rows": rows.height, **seconds})
    yield table


def _time_once(call: Callable[[], object]) -> float:
    start = perf_counter()
    call()
    return perf_counter() - start


def _build_python_jobs(server: Postgres) -> dict[str, Callable[[], object]]:
    orders, sanitized = (ppdm.PostgresTable(server.url, name) for name in ("orders", "shared"))
    return {
        "rules": lambda: ppdm.rules(orders, **OPTIONS),
        "hide": lambda: ppdm.hide(orders, SECRETS, **OPTIONS, into="shared"),
        "audit": lambda: ppdm.audit(orders, sanitized, SECRETS, **OPTIONS),
    }


def _build_cli_jobs(server: Postgres) -> dict[str, Callable[[], object]]:
    flags = [*FLAGS, f"--database={server.url}"]
    return {
        "rules": lambda: _run_cli("rules", "orders", *flags),
        "hide": lambda: _run_cli("hide", "orders", *flags, *SECRET_FLAGS, "--out=shared"),
        "audit": lambda: _run_cli("audit", "orders", "shared", *flags, *SECRET_FLAGS),
    }


def _build_script_jobs(engine: Postgres | DuckDb) -> dict[str, Callable[[], object]]:
    def compile_job(job: str, *flags: str) -> Callable[[], object]:
        source_flags = [f"--dialect={engine.dialect}", "--table=orders"]
        script = _run_cli("compile", job, *source_flags, *FLAGS, *flags)
        return lambda: engine.run_script(script)

    return {
        "rules": compile_job("rules", "--max-len=4", "--into=found"),
        "hide": compile_job("hide", *SECRET_FLAGS, "--into=shared"),
        "audit": compile_job("audit", *SECRET_FLAGS, "--released=shared", "--into=verdicts"),
    }


def _run_cli(*arguments: str) -> str:
    return subprocess.check_output([PPDM_EXECUTABLE, *arguments], text=True)
