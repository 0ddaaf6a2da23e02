"""The command that runs SQL with the macros loaded."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

import ppdm_duck as ppdm
from ppdm_duck.errors import DataError, OptionError
from ppdm_duck.surfaces.cli import options, results


def sql(
    query: Annotated[str, typer.Argument(help="SQL, or the path of a .sql file.")],
    database: Annotated[
        Path | None, typer.Option(help="A DuckDB file to open.", metavar="FILE")
    ] = None,
    out: options.Out = None,
) -> None:
    """Run SQL with the macros loaded. Each SELECT is shown; --out takes the last."""
    import duckdb

    from ppdm_duck.engine.connection import open_private_connection
    from ppdm_duck.io import dataframes, paths

    if query.lower().endswith(".sql"):
        with paths.translate_read_errors([Path(query)]):
            query = Path(query).read_text(encoding="utf-8-sig")
    results.validate_outputs([out])
    with open_private_connection("Running SQL", database) as connection:
        statements = ppdm.register(connection).extract_statements(query)
        selects = [
            statement for statement in statements if statement.type == duckdb.StatementType.SELECT
        ]
        if out is not None:
            _check_output(out, query, has_result=bool(selects))
        for statement in statements:
            if statement.type in (duckdb.StatementType.SELECT, duckdb.StatementType.EXPLAIN):
                rows = dataframes.fetch_relation(connection.sql(statement))
                results.output_table(rows, out if selects and statement is selects[-1] else None)
            else:
                connection.execute(statement)


def _check_output(out: Path, query: str, *, has_result: bool) -> None:
    """Reject `out` if `query` has no result, or names that file literally or by a glob."""
    import sqlglot

    from ppdm_duck.io import paths

    if not has_result:
        raise OptionError("--out needs a SELECT to take its rows from. Add one at the end.")
    for token in sqlglot.tokenize(query, "duckdb"):
        if token.token_type.name in ("STRING", "IDENTIFIER") and "." in token.text:
            with suppress(DataError, OSError):
                results.validate_outputs([out], *paths.find_files(token.text))


COMMANDS = [sql]
