"""Run kernels in a thread pool, with progress reporting and cancellation on Ctrl-C."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import cache
from itertools import pairwise

import numba
import numpy as np
from numpy.typing import NDArray

from ppdm_duck import progress

StopFlag = NDArray[np.int64]
"""A one-element array that is set to 1 to cancel running kernels."""


def get_thread_count() -> int:
    """Return the number of cores available to this process, or `NUMBA_NUM_THREADS` if set."""
    return int(numba.config.NUMBA_NUM_THREADS)


def create_stop_flag() -> StopFlag:
    """Create an unset flag for long-running kernels to poll with `is_cancelled`."""
    return np.zeros(1, np.int64)


def split_range(
    length: int, *, min_length: int, spans_per_thread: int = 4
) -> list[tuple[int, int]]:
    """Split `range(length)` into (start, end) spans of nearly equal length.

    Args:
        length: The number of elements.
        min_length: The shortest span that justifies the overhead of a task.
        spans_per_thread: The maximum number of spans for each thread.

    Returns:
        At least one span.
    """
    span_count = max(1, min(length // min_length, spans_per_thread * get_thread_count()))
    return list(pairwise(length * index // span_count for index in range(span_count + 1)))


def map_in_threads[Task, Result](
    function: Callable[[Task], Result],
    tasks: Sequence[Task],
    label: str,
    stop_flag: StopFlag | None = None,
) -> list[Result]:
    """Apply `function` to each task in the thread pool, and return the results in task order.

    Args:
        function: Called once for each task.
        tasks: The arguments of the calls.
        label: The text of the progress bar.
        stop_flag: Set on an error or Ctrl-C, which also skips the pending tasks. Without it, a
            single task runs in the calling thread, so that task must be short.
    """
    if len(tasks) == 1 and stop_flag is None:
        return [function(tasks[0])]
    flag = create_stop_flag() if stop_flag is None else stop_flag
    pending_indices, results = iter(range(len(tasks))), {}

    def run_worker() -> None:
        for index in pending_indices:
            if not flag[0]:
                results[index] = function(tasks[index])
                stage.completed_count += 1

    with progress.show_stage(label, len(tasks)) as stage:
        workers = [submit_task(run_worker) for _ in range(min(get_thread_count(), len(tasks)))]
        try:
            progress.wait_for_futures(workers)
        except BaseException:
            flag[0] = 1
            wait(workers)
            raise
    return [results[index] for index in range(len(tasks))]


def submit_task[Result](function: Callable[[], Result]) -> Future[Result]:
    """Start `function` in the thread pool and return its future."""
    return _get_pool(os.getpid()).submit(function)


@cache
def _get_pool(process_id: int) -> ThreadPoolExecutor:
    """Return one thread pool per process, because a forked child inherits no threads."""
    return ThreadPoolExecutor(get_thread_count(), thread_name_prefix="ppdm")
