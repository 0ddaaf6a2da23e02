"""The PostgreSQL backend. Each call runs in one transaction, on one snapshot."""

import re
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from decimal import Decimal
from itertools import count
from typing import Any

import polars as pl

from ppdm_duck.backends import postgres_statements as statements
from ppdm_duck.backends.dialects import parse_table_name, transpile_sql
from ppdm_duck.backends.postgres_table import PostgresTable
from ppdm_duck.backends.remote import RemoteBackend
from ppdm_duck.backends.warehouse import (
    ColumnType,
    LiveWarehouse,
    build_aliased_select,
    build_empty_query,
)
from ppdm_duck.errors import DataError, OptionError
from ppdm_duck.extras import require_extra
from ppdm_duck.options import POSTGRES

with require_extra("postgres"):
    import psycopg
    from psycopg.types.numeric import NumericLoader

_POLARS_TYPES = {
    "bool": pl.Boolean(),
    "int2": pl.Int16(),
    "int4": pl.Int32(),
    "int8": pl.Int64(),
    "float4": pl.Float32(),
    "float8": pl.Float64(),
    "date": pl.Date(),
    "timestamp": pl.Datetime("us"),
    "text": pl.String(),
}
# Select each column's type category, and whether equal values can differ as text. They can under
# a nondeterministic collation, and in an extension's type that has an equality, such as citext.
_DESCRIBE_COLUMNS = """
select attname, typcategory, not coalesce(collisdeterministic, true) or base.oid in (
    select opcintype from pg_opclass where opcdefault and (
        opcnamespace <> 'pg_catalog'::regnamespace
        or opcintype in ('numeric'::regtype, 'interval'::regtype)
    )
) or typcategory = 'R'
from pg_attribute
join unnest(%s::text[], %s::oid[]) as result(name, base_type) on result.name = attname
join pg_type as base on base.oid = result.base_type
left join pg_collation on pg_collation.oid = attcollation
where attrelid = %s::regclass
"""


class _FiniteNumericLoader(NumericLoader):
    """Rejects NaN and infinity, on which Polars' decimal conversion panics."""

    def load(self, data: Any) -> Decimal:
        if not (number := super().load(data)).is_finite():
            raise psycopg.DataError
        return number


class PostgresWarehouse(LiveWarehouse):
    """An open transaction. Scratch tables are temporary, and are dropped when it ends."""

    name = POSTGRES

    def __init__(self, connection: psycopg.Connection[Any], source: PostgresTable) -> None:
        self._connection, self._source = connection, source
        self._scratch_names = (f"pg_temp.ppdm_scratch_{number}" for number in count())

    def describe_columns(self, table: Any) -> dict[str, ColumnType]:
        """Return the type of each column of a table or view, in order."""
        name = self._get_quoted_name(table)
        columns = self._execute_statement(f"select * from {name} limit 0").description or []
        parameters = [
            [column.name for column in columns],
            [column.type_code for column in columns],
            name,
        ]
        rows = self._connection.execute(_DESCRIBE_COLUMNS, parameters).fetchall()
        categories = {name: category for name, category, _ in rows}
        variant_columns = {name for name, _, has_variants in rows if has_variants}
        return {
            column.name: ColumnType(
                _get_dtype(column),
                is_nested=categories[column.name] in "AC",
                is_enum=categories[column.name] == "E",
                may_have_variants=column.name in variant_columns,
                may_be_timestamp=_get_type_name(column) == "timestamptz",
            )
            for column in columns
        }

    def build_scan_query(self, table: Any, names: Sequence[str]) -> str:
        """Return a query for the columns `names`, aliased by index."""
        return build_aliased_select(names, self._get_quoted_name(table))

    def materialize_query(self, query: str) -> str:
        """Store the rows of `query` in a scratch table with planner statistics."""
        name = next(self._scratch_names)
        _execute_all(
            self._connection, [statements.build_create_scratch(name, query), f"analyze {name}"]
        )
        return name

    def upload_frame(self, rows: pl.DataFrame) -> str:
        """Send `rows` with COPY, whose data the server does not log, unlike parameters."""
        name = next(self._scratch_names)
        create = statements.build_create_scratch(name, build_empty_query(rows.schema))
        self._connection.execute(create.encode())
        with self._connection.cursor().copy(
            f"copy {name} from stdin (format csv)".encode()
        ) as copy:
            copy.write(rows.write_csv(include_header=False, quote_style="non_numeric"))
        self._connection.execute(f"analyze {name}".encode())
        return name

    def fetch_frame(self, query: str) -> pl.DataFrame:
        """Run `query` and return its rows."""
        cursor = self._execute_statement(query)
        columns = cursor.description or []
        schema = {column.name: _get_dtype(column) for column in columns}
        cursor.adapters.register_loader("numeric", _FiniteNumericLoader)
        try:
            rows = pl.DataFrame(cursor.fetchall(), schema, orient="row", infer_schema_length=None)
        except psycopg.DataError:
            raise DataError(
                "A date or a numeric has a value that cannot be read, such as infinity or NaN. "
                "Filter out such rows, or cast the column to text, in a view."
            ) from None
        # Only a numeric without a precision has no declared dtype.
        return rows.cast({pl.Null: pl.Decimal(38, 0)})

    def validate_output_table(self, into: str | None) -> None:
        """Raise an error unless `into` names a permanent table that does not exist."""
        if not isinstance(into, str):
            raise OptionError(f"into must name a new table, as in into='shared'; got {into!r}.")
        table = parse_table_name(into, "postgres", "into")
        if table.db.startswith("pg_temp"):
            raise OptionError(
                f"into must not name a temporary table, which the job would drop; got {into!r}."
            )
        name = table.sql("postgres")
        if self._connection.execute("select to_regclass(%s)", [name]).fetchall() != [(None,)]:
            raise DataError(
                f"into={into!r} names the existing table {name}, and a release replaces nothing. "
                "Drop the table, or choose another name."
            )

    def publish_query(self, query: str, into: str | None) -> PostgresTable:
        """Create the table `into`, which appears on commit and which only its owner can read."""
        assert into is not None
        table = replace(self._source, name=into)
        _execute_all(
            self._connection, statements.build_create_private(self._get_quoted_name(table), query)
        )
        return table

    def _get_quoted_name(self, table: Any) -> str:
        return _quote_table(table, self._source)

    def _execute_statement(self, statement: str) -> psycopg.Cursor[Any]:
        return self._connection.execute(transpile_sql(statement, "postgres").encode())


class PostgresBackend(RemoteBackend):
    """The backend of a `PostgresTable`. Results are Polars frames."""

    @property
    def name(self) -> str:
        return POSTGRES

    def connect(self, *other_data: Any) -> AbstractContextManager[LiveWarehouse]:
        return open_transaction(self.data, *other_data)

    def convert_result(self, rows: pl.DataFrame) -> pl.DataFrame:
        return rows


@contextmanager
def open_transaction(source: PostgresTable, *other_tables: Any) -> Iterator[PostgresWarehouse]:
    """Yield a warehouse on a current snapshot of the tables. Commit unless an error occurs."""
    names = [_quote_table(table, source) for table in (source, *other_tables)]
    try:
        with _open_connection(source.database) as connection:
            _execute_all(connection, statements.build_begin(names))
            yield PostgresWarehouse(connection, source)
            _execute_all(connection, [statements.build_final_check(), "COMMIT"])
    except psycopg.Error as error:
        raise DataError(_explain_error(error)) from None


def _execute_all(connection: psycopg.Connection[Any], sql_statements: Sequence[str]) -> None:
    for statement in sql_statements:
        connection.execute(statement.encode())


def _explain_error(error: psycopg.Error) -> str:
    reason = (error.diag.message_primary or "the connection was lost").removeprefix("DataError: ")
    message = f"PostgreSQL ended the job: {reason}."
    if error.diag.source_function == "check_enable_rls":
        message += (
            " Counts of filtered rows would be wrong. Connect as a role that is exempt from the "
            "policy: one with BYPASSRLS, or the table's owner unless the policy is forced."
        )
    return message


def _quote_table(table: Any, source: PostgresTable) -> str:
    if not (isinstance(table, PostgresTable) and table.database == source.database):
        raise OptionError("data and released must be PostgresTables with the same database.")
    return parse_table_name(table.name, "postgres").sql("duckdb")


def _open_connection(database: str) -> psycopg.Connection[Any]:
    try:
        return psycopg.connect(
            database,
            autocommit=True,  # The statements begin and commit their own transactions.
            prepare_threshold=None,  # A prepared statement would outlive them.
            client_encoding="utf8",
            application_name="ppdm-duck",
        )
    except (psycopg.Error, ValueError) as error:
        # libpq quotes what it could not use, and a stray @ or / turns a password into a host.
        first_line = str(error).partition("\n")[0]
        reason = re.sub(r"""["'].*["']|["'].*""", "...", first_line.rpartition("failed: ")[2])
        raise DataError(
            f"Could not connect to PostgreSQL: {' '.join(reason.split())}. Check the URL, in which "
            "special characters are percent-encoded, or give the password in PGPASSWORD."
        ) from None


def _get_type_name(column: psycopg.Column) -> str:
    type_info = psycopg.postgres.types.get(column.type_code)
    return type_info.name if type_info and type_info.oid == column.type_code else ""


def _get_dtype(column: psycopg.Column) -> Any:
    name = _get_type_name(column)
    precision, scale = column.precision or 0, column.scale or 0
    if name == "numeric" and precision and 0 <= scale <= precision <= 38:
        return pl.Decimal(precision, scale)
    return _POLARS_TYPES.get(name)
