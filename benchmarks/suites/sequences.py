"""Sequence mining compared with SPMF, patterns lost by hiding, and each interface's time."""

import os
import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from pathlib import Path
from random import Random
from typing import Any

import duckdb
import polars as pl

import ppdm_duck as ppdm
from benchmarks import store
from benchmarks.comparison import TIMING_NOTE
from benchmarks.report import Metric, Row, Table
from benchmarks.settings import Settings
from benchmarks.timing import PPDM_EXECUTABLE, run_process, time_call, time_process
from benchmarks.verification import require_equal
from ppdm_duck.sequences.notation import format_pattern

SIGN, BMS1 = "SIGN.txt", "BMS1_spmf.txt"
SEQUENCE_COUNTS = {SIGN: 730, BMS1: 59_601}
MINING_CASES = [(SIGN, 146), (SIGN, 73), (SIGN, 44), (BMS1, 60), (BMS1, 42), (BMS1, 36)]
HIDING_CASES = [(SIGN, 146), (SIGN, 73), (BMS1, 60), (BMS1, 42)]
SECRET_COUNTS, MARGINS = (5, 20), (0, 0.1)
PUBLISHED_METHODS = ("msa", "msra", "sdrf")
EVENT_COUNT, STORE_SUPPORT, MAX_GROWTH = 1_000_000, 0.005, 12


def run_suite(settings: Settings) -> Iterator[Table]:
    note = (
        "A case is a data set @ `min_count`. ppdm goes from the file to the full result. SPMF's "
        "time is the one that its PrefixSpan reports, without starting Java, and with its output "
        f"discarded: the best of two runs. Patterns and counts are equal. {TIMING_NOTE}"
    )
    yield Table(
        "Sequential patterns", note, [compare_with_spmf(settings, *case) for case in MINING_CASES]
    )
    note = (
        "Non-sensitive patterns lost. The secrets are sampled with seed 0 from the frequent "
        "patterns of two or three items. The ratio is of `search` to the best of the others."
    )
    jobs = product(HIDING_CASES, SECRET_COUNTS, MARGINS)
    yield Table(
        "Hiding sequences",
        note,
        [measure_lost_patterns(settings, *case, *job) for case, *job in jobs],
    )
    note = (
        f"A generated store of {EVENT_COUNT:,} events, and a tenth of that, at support "
        f"{STORE_SUPPORT}, with five secrets. Commands include start-up and file I/O. All "
        f"interfaces agree. {TIMING_NOTE}"
    )
    yield Table(
        "Sequences through each interface", note, list(measure_growth(settings.scratch_directory))
    )


def compare_with_spmf(settings: Settings, file: str, min_count: int) -> Row:
    mine = partial(ppdm.sequences.mine, settings.data_directory / file, min_count=min_count)
    ppdm_seconds, actual = time_call(mine, min_runs=2)
    row = {"Case": f"{file} @ {min_count}", "Patterns": actual.height, "ppdm": ppdm_seconds}
    if settings.spmf_jar is None:
        return row

    def time_spmf(output_path: Path | str) -> float:
        min_support = (min_count - 0.5) / SEQUENCE_COUNTS[file]  # SPMF rounds the count up.
        arguments = [
            "run",
            "PrefixSpan",
            settings.data_directory / file,
            output_path,
            f"{min_support:.9f}",
        ]
        output = run_process(
            ["java", "-jar", settings.spmf_jar, *arguments], settings.scratch_directory
        ).stdout
        return int(re.findall(r"Total time ~ (\d+) ms", output)[0]) / 1000

    spmf_seconds = min(time_spmf(settings.scratch_directory / "spmf.txt"), time_spmf(os.devnull))
    itemset = pl.element().cast(pl.List(pl.String)).list.join(" ") + " -1 "
    lines = actual["pattern"].list.eval(itemset).list.join("") + "#SUP: "
    expected = pl.read_lines(settings.scratch_directory / "spmf.txt").to_series().str.strip_chars()
    is_equal = (lines + actual["count"].cast(pl.String)).sort().equals(expected.sort())
    require_equal(f"{row['Case']}, ppdm and SPMF agree", is_equal, True)
    return {
        **row,
        "SPMF": spmf_seconds,
        "Speed-up": Metric(spmf_seconds / ppdm_seconds, min_target=2),
    }


def sample_secrets(events: Any, secret_count: int, **threshold: float) -> list[list[list[Any]]]:
    short_patterns = ppdm.sequences.mine(events, max_len=3, **threshold)["pattern"].to_list()
    return Random(0).sample(
        sorted(pattern for pattern in short_patterns if sum(map(len, pattern)) > 1), secret_count
    )


def measure_lost_patterns(
    settings: Settings, file: str, min_count: int, secret_count: int, margin: float
) -> Row:
    secrets = sample_secrets(settings.data_directory / file, secret_count, min_count=min_count)
    hide = partial(
        ppdm.sequences.hide,
        settings.data_directory / file,
        secrets,
        min_count=min_count,
        margin=margin,
    )
    audits = {method: hide(method=method).audit for method in (*PUBLISHED_METHODS, "search")}
    lost_counts = {method: audit.lost.height for method, audit in audits.items()}
    ratio = lost_counts["search"] / max(min(lost_counts[method] for method in PUBLISHED_METHODS), 1)
    return {
        "Case": f"{file} @ {min_count}",
        "Secrets": secret_count,
        "Margin": str(margin),
        "Non-sensitive": audits["search"].innocent_count,
        **lost_counts,
        "Ratio": Metric(ratio, max_target=0.5, template="{:.2f}"),
    }


def measure_growth(directory: Path) -> Iterator[Row]:
    """Time each interface at two sizes. Three consecutive baskets form one sequence."""
    events = store.generate_chunk(0, EVENT_COUNT).select(
        sequence=pl.col("basket") // 3, order=pl.col("basket") % 3, item="item"
    )
    secrets = sample_secrets(events, 5, min_support=STORE_SUPPORT)
    small, large = (
        _time_interfaces(rows, secrets, directory)
        for rows in (events.head(EVENT_COUNT // 10), events)
    )
    for job, interface in large:
        times = {"Small": small[job, interface], "Large": large[job, interface]}
        growth = Metric(times["Large"] / times["Small"], max_target=MAX_GROWTH)
        yield {"Job": job, "Interface": interface, **times, "Growth": growth}


def _time_interfaces(
    events: pl.DataFrame, secrets: list[Any], directory: Path
) -> dict[tuple[str, str], float]:
    events.write_parquet(directory / "events.parquet")
    mine, hide, audit = (
        partial(getattr(ppdm.sequences, job), events, min_support=STORE_SUPPORT)
        for job in ("mine", "hide", "audit")
    )
    sanitized = hide(secrets).data
    with ppdm.register(duckdb.connect()) as connection:
        connection.from_arrow(events.to_arrow()).create("events")
        query = f"from ppdm_sequences('events', min_support := {STORE_SUPPORT})"
        calls: dict[tuple[str, str], Callable[[], pl.DataFrame]] = {
            ("mine", "Python"): mine,
            ("mine", "SQL"): lambda: connection.sql(query).pl(),
            ("hide", "Python"): lambda: hide(secrets).data,
            ("audit", "Python"): lambda: _compute_full_audit(audit(sanitized, secrets)),
        }
        measurements = {name: time_call(call, min_runs=2) for name, call in calls.items()}
    secret_flags = [f"--secret={format_pattern(secret)}" for secret in secrets]
    commands = {
        "mine": [],
        "hide": [*secret_flags, "--force"],
        "audit": ["hide.parquet", *secret_flags],
    }
    for job, arguments in commands.items():
        common_flags = [f"--min-support={STORE_SUPPORT}", f"--out={job}.parquet"]
        command = [PPDM_EXECUTABLE, "sequences", job, "events.parquet", *arguments, *common_flags]
        seconds = time_process(command, directory, 1)
        measurements[job, "Command"] = seconds, pl.read_parquet(directory / f"{job}.parquet")
    for (job, interface), (_, actual) in measurements.items():
        require_equal(
            f"{job}, {interface} agrees", actual.equals(measurements[job, "Python"][1]), True
        )
    return {name: seconds for name, (seconds, _) in sorted(measurements.items())}


def _compute_full_audit(audit: Any) -> pl.DataFrame:
    """Force the lazily computed side effects, and return the verdict for each secret."""
    audit.build_report()
    return audit.secrets
