"""Mining across sites: whole deployments, and two operations compared with MPyC."""

import json
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import mkdtemp

import polars as pl

import ppdm_duck as ppdm
from benchmarks.cases import load_baskets
from benchmarks.report import Failure, Metric, Row, Table
from benchmarks.settings import Settings
from benchmarks.sites import write_job
from benchmarks.timing import PPDM_EXECUTABLE, ProcessResult, run_process

JOBS = [
    ("horizontal", "groceries.csv", 0.01),
    ("horizontal", "retail.dat", 0.005),
    ("vertical", "groceries.csv", 0.01),
    ("vertical", "retail.dat", 0.005),
]
MPYC_CASES = {"thresholds": "50,000 threshold tests", "counts": "20 x 20 counts on 88,000 rows"}
# MPyC listens on every interface and unpickles what it gets, so it sees only a private loopback.
NAMESPACE_PREFIX = ["unshare", "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]


def run_suite(settings: Settings) -> Iterator[Table]:
    note = (
        "Three processes over TLS on loopback: three sites by rows, or two sites and a dealer by "
        "items. Every site's itemsets equal those of the pooled data. Seconds include start-up."
    )
    yield Table(
        "Mining across sites",
        note,
        [
            measure_deployment(settings.data_directory, settings.scratch_directory, *job)
            for job in JOBS
        ],
    )
    note = (
        "Three processes each, from private inputs to opened results, which agree with NumPy's. "
        "Rows come aligned. We use TLS and MPyC plain TCP, in a namespace with only loopback."
    )
    yield Table(
        "Operations on secret shares",
        note,
        [compare_with_mpyc(settings.scratch_directory, name) for name in MPYC_CASES],
    )


def measure_deployment(data: Path, scratch: Path, job: str, file: str, support: float) -> Row:
    rows, directory = load_baskets(data / file).rows, Path(mkdtemp(dir=scratch))
    column, sites = ("basket", ["a", "b", "c"]) if job == "horizontal" else ("item", ["a", "b"])
    rows.select("item").unique().write_parquet(directory / "items.parquet")
    terms = f"min_support = {support}" + '\nitems = "items.parquet"' * (job == "horizontal")
    site_index = pl.col(column).rank("dense") % len(sites)
    tables = {name: rows.filter(site_index == index) for index, name in enumerate(sites)}
    processes = launch_parties(
        write_job(directory, job, terms, tables, 'itemsets = "{name}-found.parquet"'), sites
    )
    expected = sorted(ppdm.itemsets(rows, min_support=support).select("itemset").rows())
    for name in sites:
        if sorted(pl.read_parquet(directory / f"{name}-found.parquet").rows()) != expected:
            raise AssertionError(f"{job} mining of {file} differs from the pooled result.")
    sent_sizes = [
        process.stdout.partition("\nSent ")[2].partition(". ")[0] for process in processes
    ]
    peak_gib = max(process.peak_bytes for process in processes) / 2**30
    return {
        "Case": f"{file} at {support:.1%}, {job}",
        "Itemsets": len(expected),
        "Seconds": max(process.seconds for process in processes),
        "Peak of a party": Metric(peak_gib, max_target=2, template="{:.2f} GiB"),
        "Sent by each": "; ".join(sent_sizes),
    }


def launch_parties(job: Path, sites: list[str]) -> list[ProcessResult]:
    """Run three party processes. With two sites, the third is the dealer."""
    commands = [
        [PPDM_EXECUTABLE, "party", "run", job, "--as", name] for name in [*sites, "dealer"][:3]
    ]
    with ThreadPoolExecutor(3) as pool:
        return list(pool.map(run_process, commands, [job.parent] * 3))


def compare_with_mpyc(scratch: Path, name: str) -> Row:
    if subprocess.run([*NAMESPACE_PREFIX, "true"], capture_output=True).returncode:
        return {"Case": MPYC_CASES[name], "Speed-up": Failure("no network namespace for MPyC")}
    command = [
        *NAMESPACE_PREFIX,
        sys.executable,
        "-m",
        "benchmarks.sites",
        name,
        mkdtemp(dir=scratch),
    ]
    seconds = json.loads(run_process([*command], Path(__file__).parents[2]).stdout)
    speed_up = Metric(seconds["MPyC"] / seconds["ppdm"], min_target=20)
    return {"Case": MPYC_CASES[name], "Speed-up": speed_up, **seconds}
