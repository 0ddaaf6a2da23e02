"""Step-by-step execution of plans in a private DuckDB, so that several results can share steps."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import duckdb
import polars as pl
import pyarrow as pa

from ppdm_duck.engine.connection import open_private_connection, register_udf
from ppdm_duck.engine.dtypes import convert_to_arrow, convert_to_polars
from ppdm_duck.engine.steps import (
    ComputedFrameStep,
    FrameStep,
    ScalarUdf,
    Step,
    compile_query,
    sort_topologically,
)

# DuckDB scans each Arrow batch in one thread, so frames are split for a parallel scan.
_BATCH_ROWS = 122_880
# DuckDB spills to disk above this. Its default limit would leave no memory for kernels and results.
_MEGABYTES_PER_THREAD = 300
_MAX_MEMORY_DOUBLINGS = 5


class Session:
    """An executor that computes each materialized step once, into a temporary table."""

    def __init__(self, connection: duckdb.DuckDBPyConnection) -> None:
        self._connection = connection
        self._table_names: dict[Step, str] = {}
        [(thread_count,)] = connection.execute("select current_setting('threads')").fetchall()
        self._base_megabytes = _MEGABYTES_PER_THREAD * max(thread_count, 2)
        self._set_memory_limit(0)

    def use_utc(self) -> None:
        """Format timestamps with a time zone as UTC, regardless of the system's time zone."""
        self._connection.execute("set timezone = 'UTC'")

    def fetch_frame(self, result: Step) -> pl.DataFrame:
        """Return the rows of `result`."""
        query = self._prepare_query(result)
        return convert_to_polars(
            self._run_with_memory_retry(lambda: self._connection.sql(query).to_arrow_table())
        )

    def scan_batches(self, result: Step, consume: Callable[[pl.DataFrame], None]) -> None:
        """Call `consume` on each batch of `result`. A retry with more memory repeats batches."""
        query = self._prepare_query(result)

        def stream_batches() -> None:
            for batch in self._connection.sql(query).to_arrow_reader():
                consume(convert_to_polars(batch))

        self._run_with_memory_retry(stream_batches)

    def _prepare_query(self, result: Step) -> str:
        """Compute the materialized steps that `result` depends on, and return its query."""
        for step in sort_topologically(result, self._table_names):
            for value in step.inputs.values():
                if isinstance(value, ScalarUdf):
                    register_udf(self._connection, value)
            # A computed frame runs other steps, so this one may have been created meanwhile.
            if step.is_materialized and step not in self._table_names:
                self._create_table(step)
        return compile_query(result, self._table_names)

    def _create_table(self, step: Step) -> None:
        rows = step.rows if isinstance(step, FrameStep) else None
        if isinstance(step, ComputedFrameStep):
            rows = step.compute(self)
        name = f"ppdm_table_{len(self._table_names)}_{step.name}"
        if rows is not None:
            table = convert_to_arrow(rows)
            batches = pa.Table.from_batches(table.to_batches(_BATCH_ROWS), table.schema)
            self._connection.register(name, batches)
        else:
            statement = f"create temp table {name} as {compile_query(step, self._table_names)}"
            self._run_with_memory_retry(lambda: self._connection.execute(statement))
        self._table_names[step] = name

    def _run_with_memory_retry[Result](
        self, operation: Callable[[], Result], doubling_count: int = 0
    ) -> Result:
        """Call `operation`, and double the memory limit whenever a step that cannot spill fails."""
        if doubling_count:
            self._set_memory_limit(doubling_count)
        try:
            return operation()
        except duckdb.OutOfMemoryException:
            if doubling_count == _MAX_MEMORY_DOUBLINGS:
                raise
            return self._run_with_memory_retry(operation, doubling_count + 1)
        finally:
            if doubling_count == 1:
                self._set_memory_limit(0)

    def _set_memory_limit(self, doubling_count: int) -> None:
        self._connection.execute(f"set memory_limit = '{self._base_megabytes << doubling_count}MB'")


@contextmanager
def open_session(label: str) -> Iterator[Session]:
    """Yield a session for one call. `label` is shown as progress if the call is slow."""
    with open_private_connection(label) as connection:
        yield Session(connection)
