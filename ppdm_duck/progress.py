"""Progress display on standard error, and Ctrl-C handling. Labels contain no user data."""

import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, Future, wait
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from types import FrameType
from typing import Any

DISPLAY_DELAY_SECONDS = 1.0
_POLL_SECONDS = 0.1


@dataclass(eq=False)
class Stage:
    """A running operation. `total` is its number of steps, or None if that is unknown."""

    label: str
    total: int | None
    completed_count: int = 0
    is_interrupted: bool = False


_active_stages: list[Stage] = []
_display_lock = threading.Lock()


@contextmanager
def show_stage(label: str, total: int | None = None) -> Iterator[Stage]:
    """Show the enclosed operation. The outermost stage owns the display; the innermost is shown."""
    stage = Stage(label, total)
    with ExitStack() as cleanup:
        _active_stages.append(stage)
        cleanup.callback(_active_stages.remove, stage)
        if _is_stderr_interactive() and _display_lock.acquire(blocking=False):
            cleanup.callback(_display_lock.release)
            finished = threading.Event()
            render_thread = threading.Thread(target=_render_progress, args=(finished,), daemon=True)
            render_thread.start()
            cleanup.callback(render_thread.join)
            cleanup.callback(finished.set)
        yield stage


@contextmanager
def relay_interrupts(stage: Stage) -> Iterator[None]:
    """Forward Ctrl-C to `wait_for_futures` in DuckDB's threads, which receive no Python signal."""
    previous_handler = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(previous_handler):
        yield
        return

    def handle_interrupt(signal_number: int, frame: FrameType | None) -> None:
        stage.is_interrupted = True
        previous_handler(signal_number, frame)

    signal.signal(signal.SIGINT, handle_interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous_handler)


def wait_for_futures(futures: Sequence[Future[Any]]) -> None:
    """Wait until all futures succeed, one fails or Ctrl-C is pressed."""
    while not any(stage.is_interrupted for stage in _active_stages):
        done, pending = wait(futures, _POLL_SECONDS, FIRST_EXCEPTION)
        for future in done:
            future.result()
        if not pending:
            return
    raise KeyboardInterrupt


def show_message(message: str) -> None:
    """Print `message` to standard error, even if that is not a terminal."""
    print(message, file=sys.stderr, flush=True)


def _is_stderr_interactive() -> bool:
    is_notebook = type(sys.stderr).__module__.startswith("ipykernel")
    return is_notebook or (sys.stderr is not None and sys.stderr.isatty())


def _render_progress(finished: threading.Event) -> None:
    if finished.wait(DISPLAY_DELAY_SECONDS):
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TimeElapsedColumn

    columns = ("{task.description}", BarColumn(), TimeElapsedColumn())
    console = Console(stderr=True)
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        shown_stage, task = None, bar.add_task("", total=None)
        while not finished.wait(_POLL_SECONDS):
            for stage in _active_stages[-1:]:
                if stage is not shown_stage:
                    bar.remove_task(task)
                    shown_stage, task = stage, bar.add_task(stage.label, total=stage.total)
                bar.update(task, completed=stage.completed_count)
