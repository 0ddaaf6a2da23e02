"""Engine wrappers, and a `call(function, *tables, **options)` on Polars frames for each.

Every call also asserts that the engine's catalog is unchanged, whether or not it succeeds.
"""

import re
import subprocess
from abc import ABC, abstractmethod
from contextlib import contextmanager

import duckdb
import polars as pl
import pytest

import ppdm_duck as ppdm
from ppdm_duck.backends.dialects import transpile_sql
from ppdm_duck.backends.warehouse import get_sql_type
from ppdm_duck.engine.steps import quote_identifier
from tests.helpers.postgres import find_postgres_program

TABLE_NAMES = ["Order Lines", "counts"]  # the second is also the name of a step


def mark_server_engines(*names):
    """Return engine names as pytest parameters, marked `server` if they need one."""
    return [
        pytest.param(name, marks=pytest.mark.server)
        if name.startswith(("postgres", "spark"))
        else name
        for name in names
    ]


class Engine(ABC):
    """An SQL engine that tests load tables into and run scripts on."""

    dialect: str

    @abstractmethod
    def create_table(self, name, rows):
        """Create the table `name`, and return what the public functions accept for it."""

    @abstractmethod
    def pop_table(self, name):
        """Return the rows of the table `name`, and drop it."""

    @abstractmethod
    def drop_table(self, name):
        """Drop a table that a test created from a frame."""

    @abstractmethod
    def list_tables(self):
        """Return the contents of the catalog."""

    @abstractmethod
    def run_script(self, script):
        """Run a compiled script, and raise its failure as a `PpdmError`."""


class Postgres(Engine):
    dialect = "postgres"

    def __init__(self, url):
        self.url = url

    def execute(self, statement):
        import psycopg

        with psycopg.connect(self.url) as connection:
            cursor = connection.execute(statement)
            if cursor.description:
                names = [column.name for column in cursor.description]
                return pl.DataFrame(cursor.fetchall(), names, orient="row")
        return None

    def create_table(self, name, rows):
        import psycopg

        table = quote_identifier(name)
        types = (
            f"{quote_identifier(column)} {get_sql_type(dtype)}"
            for column, dtype in rows.schema.items()
        )
        self.execute(transpile_sql(f"create table {table} ({', '.join(types)})", "postgres"))
        statement = f"copy {table} from stdin (format csv, header)"
        with psycopg.connect(self.url) as connection, connection.cursor().copy(statement) as copy:
            copy.write(rows.write_csv())
        return ppdm.PostgresTable(self.url, table)

    def convert_to_polars(self, result):
        if isinstance(result, ppdm.PostgresTable):
            return self.pop_table(result.name)
        return result

    def pop_table(self, name):
        rows = self.execute(f"select * from {name}")
        self.execute(f"drop table {name}")
        return rows

    def drop_table(self, name):
        self.execute(f"drop table {quote_identifier(name)}")

    def list_tables(self):
        return self.execute("select oid, relname from pg_class order by oid").rows()

    def run_script(self, script, *, stop_on_error=True):
        command = [
            find_postgres_program("psql"),
            "--no-psqlrc",
            f"--set=ON_ERROR_STOP={int(stop_on_error)}",
            self.url,
        ]
        process = subprocess.run(command, input=script.encode(), capture_output=True)
        if b"ERROR" in process.stderr:
            raise parse_engine_error(process.stderr.decode())


class Spark(Engine):
    dialect = "spark"

    def __init__(self, session):
        self.session = session

    def create_table(self, name, rows):
        frame = self.session.createDataFrame(rows.to_arrow(compat_level=pl.CompatLevel.oldest()))
        frame.createTempView(f"`{name}`")
        return frame

    def convert_to_polars(self, result):
        return pl.DataFrame(result.toArrow())

    def pop_table(self, name):
        rows = self.convert_to_polars(self.session.table(name))
        self.session.sql(f"drop table {name}")
        return rows

    def drop_table(self, name):
        self.session.sql(f"drop view `{name}`")

    def list_tables(self):
        return self.session.sql("show tables").collect()

    def run_script(self, script):
        from pyspark.errors import PySparkException

        try:
            self.session.sql(script)
        except PySparkException as error:
            raise parse_engine_error(str(error)) from None


class DuckDb(Engine):
    """A plain connection, without this package's macros or UDFs."""

    dialect = "duckdb"

    def __init__(self, connection):
        self.connection = connection

    def create_table(self, name, rows):
        self.connection.from_arrow(rows.to_arrow()).create(quote_identifier(name))

    def pop_table(self, name):
        rows = self.connection.sql(f"from {name}").pl()
        self.connection.execute(f"drop table {name}")
        return rows

    def drop_table(self, name):
        self.connection.execute(f"drop table {quote_identifier(name)}")

    def list_tables(self):
        return self.connection.sql("select table_name from duckdb_tables() order by all").fetchall()

    def run_script(self, script):
        try:
            self.connection.execute(script)
        except duckdb.Error as error:
            self.connection.execute("rollback")
            raise parse_engine_error(str(error)) from None


def parse_engine_error(text):
    """Return the `PpdmError` that an engine's error text quotes."""
    match = re.search(r"\b(\w+Error): (.*)", text)
    if not match:
        return ppdm.PpdmError(text)
    return getattr(ppdm, match[1])(match[2])


@contextmanager
def create_temporary_tables(engine: Engine, frames):
    """Yield `frames` as tables, and assert on exit that nothing else changed the catalog."""
    tables = [
        engine.create_table(name, rows) for name, rows in zip(TABLE_NAMES, frames, strict=False)
    ]
    catalog_before = engine.list_tables()
    try:
        yield tables
    finally:
        catalog_after = engine.list_tables()
        for name in TABLE_NAMES[: len(frames)]:
            engine.drop_table(name)
        assert catalog_after == catalog_before


def create_live_call(engine: Engine):
    """Return a `call` that runs the Python functions on tables in `engine`."""

    def call(function, *tables, **options):
        frames = tables[: 1 + (function == "audit")]
        if function == "hide" and engine.dialect == "postgres":
            options["into"] = "shared"
        with create_temporary_tables(engine, frames) as engine_tables:
            result = getattr(ppdm, function)(*engine_tables, *tables[len(frames) :], **options)
            attribute = {"hide": "data", "audit": "secrets"}.get(function)
            return engine.convert_to_polars(getattr(result, attribute) if attribute else result)

    return call


def compile_script(run, *arguments):
    status, script, error = run("compile", *arguments)
    if status:
        raise ppdm.OptionError(error)
    return script


def create_engine_call(request, name):
    """Return the `call` for a name such as `postgres`, or `postgres-script` for its scripts."""
    dialect, _, is_script = name.partition("-")
    if dialect == "polars" or name == "duckdb":
        return request.getfixturevalue("in_python" if dialect == "polars" else "in_sql")
    engine = create_engine(request, dialect)
    return (
        create_script_call(engine, request.getfixturevalue("run"))
        if is_script
        else create_live_call(engine)
    )


def create_engine(request, dialect) -> Engine:
    if dialect == "duckdb":
        return DuckDb(duckdb.connect())
    if dialect == "postgres":
        return Postgres(request.getfixturevalue("database"))
    return Spark(request.getfixturevalue(dialect))


def create_script_call(engine: Engine, run):
    """Return a `call` that compiles a script with the command line and runs it in `engine`."""

    def call(function, *tables, **options):
        frames = tables[: 1 + (function == "audit")]
        names = [
            transpile_sql(quote_identifier(name), engine.dialect)
            for name in TABLE_NAMES[: len(frames)]
        ]
        options |= dict(zip(["table", "released"], names, strict=False))
        flags = [
            f"--{name.replace('_', '-')}={value}"
            for name, values in options.items()
            for value in (values if isinstance(values, list) else [values])
        ]
        for secrets in tables[len(frames) :]:
            pl.DataFrame({"itemset": secrets}).write_parquet("secrets.parquet")
            flags.append("--secrets=secrets.parquet")
        script = compile_script(
            run, function, f"--dialect={engine.dialect}", "--into=result", *flags
        )
        with create_temporary_tables(engine, frames):
            engine.run_script(script)
            return engine.pop_table("result")

    return call
