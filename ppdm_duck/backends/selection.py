"""Backend selection by the type of the input table."""

from typing import Any

from ppdm_duck.backends.base import Backend
from ppdm_duck.backends.postgres_table import PostgresTable


def get_backend(data: Any) -> Backend:
    """Return the backend for a user's table. Only that backend's libraries are imported."""
    if isinstance(data, PostgresTable):
        from ppdm_duck.backends.postgres import PostgresBackend

        return PostgresBackend(data)
    if type(data).__module__.startswith("pyspark.sql"):
        from ppdm_duck.backends.spark import SparkBackend

        return SparkBackend(data)
    from ppdm_duck.backends.duckdb import DuckDbBackend

    return DuckDbBackend(data)
