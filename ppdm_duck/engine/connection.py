"""Private DuckDB connections, UDF registration, and translation of DuckDB's errors."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
from duckdb.func import FunctionNullHandling, PythonUDFType

from ppdm_duck import errors, progress
from ppdm_duck.engine.steps import ScalarUdf


@contextmanager
def open_private_connection(
    label: str, database: Path | None = None
) -> Iterator[duckdb.DuckDBPyConnection]:
    """Yield a connection with its own spill directory, Ctrl-C handling and translated errors."""
    with (
        progress.show_stage(label) as stage,
        progress.relay_interrupts(stage),
        TemporaryDirectory(prefix="ppdm-") as spill_directory,
    ):
        settings: dict[str, str | bool | int | float | list[str]] = {
            "temp_directory": spill_directory,
            "arrow_large_buffer_size": True,
        }
        try:
            with duckdb.connect(database or ":memory:", config=settings) as connection:
                connection.execute("set enable_progress_bar = false")
                yield connection
        except (duckdb.Error, RuntimeError) as error:
            if stage.is_interrupted:
                raise KeyboardInterrupt from None
            if isinstance(error, duckdb.Error):
                raise _translate_error(error) from None
            raise


def register_udf(connection: duckdb.DuckDBPyConnection, udf: ScalarUdf) -> None:
    """Register `udf` on `connection`, unless its database already has it."""
    with suppress(duckdb.CatalogException, duckdb.NotImplementedException):
        connection.create_function(
            udf.name,
            udf.function,
            [duckdb.sqltype(sql_type) for sql_type in udf.parameter_types],
            duckdb.sqltype(udf.return_type),
            type=PythonUDFType.NATIVE if udf.is_planner else PythonUDFType.ARROW,
            null_handling=FunctionNullHandling.SPECIAL,  # `list()` of zero rows is null
            side_effects=not udf.is_planner,  # otherwise a kernel may run twice
        )


def _translate_error(error: duckdb.Error) -> errors.PpdmError:
    """Convert `error`. Assertions and UDFs put the name of a `PpdmError` class in its message."""
    for name, message in re.findall(r"(?=\b(\w+Error): (.*))", str(error)):
        if error_class := getattr(errors, name, None):
            return error_class(message)  # type: ignore[no-any-return]
    if isinstance(error, duckdb.OutOfMemoryException):
        return errors.TooLargeError(
            "DuckDB ran out of memory or of spill space. Point TMPDIR to a larger disk, raise "
            "any memory_limit that you set, or use a larger machine."
        )
    # The paragraphs after the first quote the query.
    return errors.DataError(" ".join(str(error).split("\n\n")[0].split()))
