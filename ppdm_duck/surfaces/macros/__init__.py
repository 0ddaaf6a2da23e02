"""DuckDB table macros.

A macro only passes its arguments to the UDF `ppdm_plan`, which DuckDB calls while it binds the
query. The UDF validates them as the Python functions do, and returns the job's plan as one SQL
statement. So the job runs inside the caller's query, and sees its temporary tables and transaction.
"""

import json

import duckdb

from ppdm_duck.engine.connection import register_udf
from ppdm_duck.engine.steps import ScalarUdf, compile_query
from ppdm_duck.errors import DataError, OptionError
from ppdm_duck.io.columns import ensure_list
from ppdm_duck.io.named_tables import is_file_name
from ppdm_duck.options import parse_option_groups
from ppdm_duck.surfaces.macros.definitions import MACROS, UDFS
from ppdm_duck.surfaces.macros.tables import read_table_argument

_KEY_OPTIONS = ("basket", "item", "sequence")


def register(connection: duckdb.DuckDBPyConnection) -> duckdb.DuckDBPyConnection:
    """Add the `ppdm_` macros to a DuckDB connection.

    The macros are temporary, so nothing is stored and a read-only database works. Register each
    new connection and cursor. Registering one twice is harmless.

    Args:
        connection: A DuckDB connection or cursor.

    Returns:
        The same connection.

    Raises:
        duckdb.Error: The connection is closed.

    Example:
        >>> import duckdb
        >>> import ppdm_duck as ppdm
        >>> connection = ppdm.register(duckdb.connect())
        >>> _ = connection.execute("create table lines as select 1 as basket, 'tea' as item")
        >>> connection.sql("select itemset from ppdm_itemsets('lines', min_count := 1)").fetchall()
        [(['tea'],)]
    """
    for udf in (_PLAN_UDF, *UDFS):
        register_udf(connection, udf)
    connection.execute(
        ";".join(macro.build_create_statement(name) for name, macro in MACROS.items())
    )
    return connection


def _compile_macro_call(name: str, arguments_json: str) -> str:
    """Return the SQL query that a call of the macro `ppdm_<name>` expands to."""
    macro, options = MACROS[name], json.loads(arguments_json)
    if options.pop("integer_division"):
        raise OptionError("Ratios need integer_division = false. Run: RESET integer_division")
    table_names = [options.get(option) for option in [*macro.table_parameters, "taxonomy"]]
    if not options.pop("enable_external_access") and any(
        map(is_file_name, filter(None, table_names))
    ):
        raise DataError("A file cannot be read while enable_external_access = false. Name a table.")
    key_names = [name for option in _KEY_OPTIONS for name in ensure_list(options.get(option))]
    tables = [
        read_table_argument(options.pop(table), key_names) for table in macro.table_parameters
    ]
    extra_options = {option: options.pop(option) for option in macro.extra_defaults}
    return compile_query(
        macro.build_plan(
            *tables, *parse_option_groups(macro.options_classes, options), **extra_options
        )
    )


_PLAN_UDF = ScalarUdf(
    "ppdm_plan", _compile_macro_call, ["varchar", "varchar"], "varchar", is_planner=True
)
