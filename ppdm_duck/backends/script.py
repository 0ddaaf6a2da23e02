"""Compilation of a plan to an SQL script, which an engine runs later without Python."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from textwrap import fill
from typing import Any

import polars as pl
import sqlglot

from ppdm_duck.backends import postgres_statements
from ppdm_duck.backends.dialects import parse_table_name, transpile_sql
from ppdm_duck.backends.session import FederatedSession, RemoteStep
from ppdm_duck.backends.warehouse import (
    Warehouse,
    build_aliased_select,
    build_empty_query,
    get_sql_type,
)
from ppdm_duck.engine.session import open_session
from ppdm_duck.engine.steps import Step, compile_query, load_view, quote_identifier, quote_literal
from ppdm_duck.errors import OptionError, PpdmError
from ppdm_duck.validation import check_choice

# By step name: the portable version of a DuckDB-only check, which has a less detailed message.
_PORTABLE_REPLACEMENTS = {
    "unknown_items": "backends/unknown_items",
}


class Script(Warehouse):
    """A warehouse that records statements, in any dialect. It drops its temporary tables last."""

    is_tested = False
    opening_statements: Sequence[str] = ()
    closing_statements: Sequence[str] = ()

    def __init__(self, dialect: str) -> None:
        self.dialect = dialect
        self._source_tables: dict[str, None] = {}  # an ordered set
        self._statements: list[str] = []
        self._scratch_tables: list[str] = []
        self._check_tables: list[str] = []

    def build_scan_query(self, table: Any, names: Sequence[str]) -> str:
        """Return a query for the columns `names`, aliased by index."""
        name = parse_table_name(table, self.dialect).sql("duckdb")
        self._source_tables[name] = None
        return build_aliased_select(names, name)

    def materialize_query(self, query: str) -> str:
        """Add a statement that stores the rows of `query`, and return the table's name."""
        self._scratch_tables.append(name := f"ppdm_scratch_{len(self._scratch_tables)}")
        self._add_scratch_table(name, query)
        return name

    def upload_frame(self, rows: pl.DataFrame) -> str:
        """Add a statement that stores `rows` from literals, and return the table's name."""
        names = [quote_identifier(name) for name in rows.columns]
        casts = (
            f"cast({name} as {get_sql_type(dtype)}) as {name}"
            for name, dtype in zip(names, rows.dtypes, strict=True)
        )
        texts = rows.cast(pl.String).rows() or [(None,) * rows.width]
        values = ", ".join(f"({', '.join(map(quote_literal, row))})" for row in texts)
        return self.materialize_query(
            f"select {', '.join(casts)} from (values {values}) as input_rows({', '.join(names)}) "
            f"where {quote_literal(not rows.is_empty())}"
        )

    def fetch_frame(self, query: str) -> pl.DataFrame:
        """Raise `OptionError`, since no rows exist while a script is compiled."""
        raise OptionError("A script cannot do this without Python. Use the Python functions.")

    def add_assertion(self, problem: str) -> None:
        """Add a statement that fails if the single `message` of the query `problem` is not null.

        No function raises an error on every engine, but a failed cast does, and quotes its input.
        """
        passed = "cast(message as integer) is null and message is null as passed"
        self._check_tables.append(
            self.materialize_query(f"select {passed} from ({problem}) as problem")
        )

    def add_result(self, query: str, into: str | None, order: str | None = None) -> None:
        """Add a statement that returns the rows of `query`, or stores them in the table `into`.

        It reads the result of every check, so a client that ignores errors gets no rows.
        """
        passed = " and ".join(
            ["true", *(f"(select passed from {name})" for name in self._check_tables)]
        )
        rows = f"select * from ({query}) as result where {passed}"
        if order:
            rows += f" order by {order}"
        if into is None:
            self._add_statement(rows)
        else:
            self._add_output_table(parse_table_name(into, self.dialect, "into").sql("duckdb"), rows)

    def render_text(self, description: str) -> str:
        """Return the script's text, with `description` in its header comment."""
        if not self.is_tested:
            description += f" NO TEST HAS RUN this script, or any other, on {self.dialect}."
        header = fill(
            f"Written by ppdm-duck. {description}",
            96,
            initial_indent="-- ",
            subsequent_indent="-- ",
        )
        return f"{header}\n\n{self._render_body()}"

    def _render_body(self) -> str:
        drop_statements = [
            transpile_sql(f"drop table {name}", self.dialect) for name in self._scratch_tables
        ]
        return _join_statements(
            [
                *self.opening_statements,
                *self._statements,
                *drop_statements,
                *self.closing_statements,
            ]
        )

    def _add_scratch_table(self, name: str, query: str) -> None:
        self._add_statement(f"create temporary table {name} as {query}")

    def _add_output_table(self, table: str, query: str) -> None:
        self._add_statement(f"create table {table} as {query}")

    def _add_statement(self, statement: str) -> None:
        self._statements.append(transpile_sql(statement, self.dialect))


class _DuckDbScript(Script):
    is_tested = True
    opening_statements = ("BEGIN",)
    closing_statements = ("COMMIT",)


class _PostgresScript(Script):
    """Runs in one transaction, like a live call."""

    is_tested = True

    def add_result(self, query: str, into: str | None, order: str | None = None) -> None:
        """Add the result statement, after a check that the snapshot is valid for all tables."""
        self._statements.append(postgres_statements.build_final_check())
        super().add_result(query, into, order)

    def _render_body(self) -> str:
        begin = postgres_statements.build_begin(self._source_tables)
        return _join_statements([*begin, *self._statements, "COMMIT"])

    def _add_scratch_table(self, name: str, query: str) -> None:
        create = postgres_statements.build_create_scratch(name, query)
        self._statements += [create, f"ANALYZE {name}"]

    def _add_output_table(self, table: str, query: str) -> None:
        self._statements += postgres_statements.build_create_private(table, query)


class _PsqlScript(_PostgresScript):
    """Sends rows as COPY data, which the server does not log, and which only psql can run."""

    _ESCAPES = str.maketrans({"\\": r"\\", "\t": r"\t", "\n": r"\n", "\r": r"\r"})

    def upload_frame(self, rows: pl.DataFrame) -> str:
        """Add statements with these rows in COPY's text format."""
        name = self.materialize_query(build_empty_query(rows.schema))
        lines = (
            "\t".join(r"\N" if value is None else value.translate(self._ESCAPES) for value in row)
            for row in rows.cast(pl.String).rows()
        )
        # The last statement is the table's ANALYZE, which follows the end-of-data marker.
        analyze = self._statements.pop()
        self._statements.append("\n".join([f"COPY {name} FROM STDIN;", *lines, r"\.", analyze]))
        return name

    def _render_body(self) -> str:
        # After an error, psql would send the data of a later COPY as statements.
        return (
            "-- Run this with psql. For other clients, compile it with --inline-values.\n"
            f"\\set ON_ERROR_STOP on\n\n{super()._render_body()}"
        )


class _SparkScript(Script):
    """One block of SQL scripting on permanent tables, which it drops even after a failure.

    Spark has no temporary tables, and a plan of views doubles in size at each step.
    """

    is_tested = True

    def add_assertion(self, problem: str) -> None:
        """Add statements that raise the single `message` of `problem`, if it is not null."""
        self._statements += [
            f"SET ppdm_problem = ({transpile_sql(problem, 'spark')})",
            "IF ppdm_problem IS NOT NULL THEN SET ppdm_problem = RAISE_ERROR(ppdm_problem); END IF",
        ]

    def _render_body(self) -> str:
        drop_statements = [f"DROP TABLE IF EXISTS {name} PURGE" for name in self._scratch_tables]
        default_message = (
            "DataError: A statement failed. Check the names of the tables and their columns."
        )
        raise_error = f"SET ppdm_problem = RAISE_ERROR(COALESCE(ppdm_problem, '{default_message}'))"
        handler_body = _join_statements([*drop_statements, raise_error])
        declarations = [
            "DECLARE ppdm_problem STRING",
            f"DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN\n{handler_body}END",
        ]
        body = _join_statements([*declarations, *self._statements, *drop_statements])
        return f"BEGIN\n\n{body}END\n"

    def _add_scratch_table(self, name: str, query: str) -> None:
        self._statements.append(
            f"CREATE TABLE {name} USING parquet AS {transpile_sql(query, 'spark')}"
        )


def create_script(dialect: str, *, inline_values: bool) -> Script:
    """Return an empty script. Without `inline_values`, PostgreSQL gets rows as COPY data."""
    check_choice("dialect", dialect, [member.value for member in sqlglot.Dialects if member.value])
    postgres_class = _PostgresScript if inline_values else _PsqlScript
    script_classes = {"duckdb": _DuckDbScript, "postgres": postgres_class, "spark": _SparkScript}
    return script_classes.get(dialect, Script)(dialect)


def _join_statements(statements: Sequence[str]) -> str:
    return "".join(f"{statement};\n\n" for statement in statements)


@dataclass
class ScriptSession(FederatedSession):
    """Records remote steps. Steps on the secrets alone run locally, and their rows are embedded."""

    warehouse: Script

    def _resolve_duckdb_step(self, step: Step, sources: dict[str, Step]) -> Step:
        if step.name in _PORTABLE_REPLACEMENTS:
            return self.resolve_step(load_view(_PORTABLE_REPLACEMENTS[step.name], **step.inputs))
        return super()._resolve_duckdb_step(step, sources)

    def _run_assertion(self, messages: Step, error: type[PpdmError]) -> None:
        if isinstance(problems := self.resolve_step(messages), RemoteStep):
            first_problem = load_view(
                "backends/first_problem", problems=problems, error=error.__name__
            )
            self.warehouse.add_assertion(compile_query(first_problem))
        else:
            super()._run_assertion(messages, error)


@contextmanager
def open_script_session(dialect: str, *, inline_values: bool) -> Iterator[ScriptSession]:
    """Yield a session that compiles to a script in `dialect`."""
    with open_session("Compiling") as local_session:
        local_session.use_utc()
        yield ScriptSession(create_script(dialect, inline_values=inline_values), local_session)
