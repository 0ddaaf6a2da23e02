"""Timers for a call in this process and for a subprocess."""

import gc
import os
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from math import inf
from pathlib import Path
from time import perf_counter
from typing import Any, NamedTuple

Command = list[str | Path]

# (run count, total seconds): timing stops once both values of any pair are reached.
STOP_CONDITIONS = [(25, 0.0), (3, 0.3), (1, 1.2)]
PPDM_EXECUTABLE = Path(sys.executable).with_name("ppdm")

# On Linux a child inherits its parent's peak memory, so a small process launches the command.
_LAUNCHER_SCRIPT = """
import resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.call(sys.argv[1:])
print("", time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(status and f"(exit status {status})")
"""


@contextmanager
def disable_gc() -> Iterator[None]:
    """Disable garbage collection, which slows peers that allocate many tuples severalfold."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


def time_call[Result](call: Callable[[], Result], *, min_runs: int = 1) -> tuple[float, Result]:
    """Return the minimum seconds of repeated calls, and the last result.

    Slower calls get fewer runs: see `STOP_CONDITIONS`.
    """
    durations: list[float] = []
    while True:
        start = perf_counter()
        result = call()
        durations.append(perf_counter() - start)
        should_stop = any(
            len(durations) >= run_count and sum(durations) >= total_seconds
            for run_count, total_seconds in STOP_CONDITIONS
        )
        if should_stop and len(durations) >= min_runs:
            return min(durations), result
        del result  # Deallocate outside the timed section.


def time_interleaved(calls: Mapping[str, Callable[[], object]], rounds: int) -> dict[str, float]:
    """Return each call's minimum seconds. Calls alternate, so machine load affects all equally."""
    best_seconds = dict.fromkeys(calls, inf)
    for name in [*calls] * rounds:
        start = perf_counter()
        calls[name]()
        best_seconds[name] = min(best_seconds[name], perf_counter() - start)
    return best_seconds


class ProcessResult(NamedTuple):
    seconds: float
    peak_bytes: int
    stdout: str
    stderr: str


class ProcessError(RuntimeError):
    """A command exited with a nonzero status. The message is its standard error."""


def build_python_command(code: str, *arguments: Any) -> Command:
    return [sys.executable, "-c", code, *map(str, arguments)]


def run_process(command: Command, directory: Path, **environment: str) -> ProcessResult:
    """Run `command` in `directory`, and measure its wall time and peak memory."""
    completed = subprocess.run(
        build_python_command(_LAUNCHER_SCRIPT, *command),
        cwd=directory,
        env=os.environ | environment,
        capture_output=True,
        text=True,
    )
    if completed.returncode:
        raise ProcessError(completed.stderr.strip())
    stdout, seconds, peak_kib = completed.stdout.rsplit(" ", 2)
    return ProcessResult(float(seconds), int(peak_kib) * 1024, stdout, completed.stderr)


def time_process(command: Command, directory: Path, runs: int = 3) -> float:
    """Return the minimum seconds of `runs` runs of `command`."""
    return min(run_process(command, directory).seconds for _ in range(runs))
