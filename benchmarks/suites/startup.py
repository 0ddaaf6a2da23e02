"""Process start-up time and one-time kernel compilation time."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import store
from benchmarks.report import Metric, Row, Table
from benchmarks.settings import Settings
from benchmarks.timing import (
    PPDM_EXECUTABLE,
    Command,
    build_python_command,
    run_process,
    time_process,
)

MAX_COMPILE_SECONDS = 20

_SETUP_CODE = "import polars as pl, ppdm_duck as ppdm; lines = pl.read_csv('small.csv'); "
_JOB_COMMANDS = {
    "itemsets": build_python_command(_SETUP_CODE + "ppdm.itemsets(lines, min_count=5)"),
    "rules": build_python_command(
        _SETUP_CODE + "ppdm.rules(lines, min_count=5, min_confidence=0.5)"
    ),
    "hide": build_python_command(
        _SETUP_CODE
        + "ppdm.hide(lines, [lines['item'].value_counts(sort=True)['item'][:2].to_list()], "
        "min_count=5)"
    ),
}
_CLI_RULES_COMMAND: Command = [
    PPDM_EXECUTABLE,
    "rules",
    "small.csv",
    "--min-count=5",
    "--min-confidence=0.5",
]


def run_suite(settings: Settings) -> Iterator[Table]:
    directory = settings.scratch_directory
    store.generate_chunk(0, row_count=10_000).write_csv(directory / "small.csv")
    imports = "import duckdb, polars, numba"
    baseline_seconds = {
        code: time_process(build_python_command(code), directory)
        for code in ("import polars", imports)
    }
    table = Table("Start-up", "Whole processes, best of three. The small table has 10,000 rows.")
    for title, command, baseline in [
        ("`ppdm --help`", [PPDM_EXECUTABLE, "--help"], "import polars"),
        ("`ppdm.rules` on a small frame", _JOB_COMMANDS["rules"], imports),
        ("`ppdm rules` on a small CSV", _CLI_RULES_COMMAND, imports),
    ]:
        seconds = time_process(command, directory)
        table.rows.append(
            {
                "Job": title,
                "Ratio": Metric(seconds / baseline_seconds[baseline], max_target=2),
                "Seconds": seconds,
                "Baseline": f"`{baseline}`",
                "Baseline seconds": baseline_seconds[baseline],
            }
        )
    yield table

    note = "A job's first run with an empty `NUMBA_CACHE_DIR`, minus its second run."
    yield Table(
        "One-time compile", note, [_measure_compilation(job, directory) for job in _JOB_COMMANDS]
    )


def _measure_compilation(job: str, directory: Path) -> Row:
    with TemporaryDirectory() as cache_directory:
        cold_run, warm_run = (
            run_process(_JOB_COMMANDS[job], directory, NUMBA_CACHE_DIR=cache_directory)
            for _ in range(2)
        )
        kernel_count = len(list(Path(cache_directory).rglob("*.nbc")))
    seconds = Metric(
        cold_run.seconds - warm_run.seconds, max_target=MAX_COMPILE_SECONDS, template="{:.1f}"
    )
    notice_printed = "yes" if "compiling" in cold_run.stderr else "no"
    return {
        "Job": job,
        "Seconds": seconds,
        "Kernels": kernel_count,
        "Notice printed": notice_printed,
    }
