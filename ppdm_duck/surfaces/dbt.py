"""A dbt-duckdb plugin. List `module: ppdm_duck.surfaces.dbt` under a profile's `plugins`."""

import duckdb

from ppdm_duck.extras import require_extra
from ppdm_duck.surfaces.macros import register

with require_extra("dbt"):
    from dbt.adapters.duckdb.plugins import BasePlugin


class Plugin(BasePlugin):  # type: ignore[misc]
    """Registers the `ppdm_` macros for every model and test, and stores nothing in the database."""

    def configure_connection(self, conn: duckdb.DuckDBPyConnection) -> None:
        """Register on the connection first: a UDF lives only as long as the one that created it."""
        register(conn)

    def configure_cursor(self, cursor: duckdb.DuckDBPyConnection) -> None:
        """Register on each node's cursor, which cannot see its parent's temporary macros."""
        register(cursor)
