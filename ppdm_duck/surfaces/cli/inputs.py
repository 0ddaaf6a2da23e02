"""Resolving a command's inputs: files, PostgreSQL tables and patterns."""

from pathlib import Path
from typing import Annotated, Any

import polars as pl
from typer import Option

from ppdm_duck.backends.postgres_table import PostgresTable
from ppdm_duck.errors import OptionError, SecretError
from ppdm_duck.notation import parse_pattern

Database = Annotated[
    str | None,
    Option(metavar="URL", help="Run in this PostgreSQL database, on tables instead of files."),
]


def get_file_names(database: str | None, *names: str) -> tuple[str, ...]:
    """Return `names` if they name files, or nothing if they name tables in `database`."""
    return names if database is None else ()


def reject_file_options(**options: object) -> None:
    """Reject any of `options` that is set, as they apply only to files."""
    for name, value in options.items():
        if value:
            raise OptionError(f"--{name} does not work with --database. Leave it out.")


def resolve_table(database: str | None, name: str) -> Any:
    """Return the `data` argument for `name`: a path, or a table in `database`."""
    return name if database is None else PostgresTable(database, name)


def read_pattern_options(
    texts: list[str] | None, file: Path | None, option_name: str
) -> pl.DataFrame:
    """Return the patterns parsed from `texts`, followed by those in `file`."""
    from ppdm_duck.io.patterns import read_patterns

    if not texts and file is None:
        raise SecretError(
            f"No {option_name} was given. Use --{option_name} 'a => b' or --{option_name}s FILE."
        )
    tables = [read_patterns([parse_pattern(text) for text in texts])] if texts else []
    return pl.concat(tables + ([read_patterns(file)] if file else []), how="diagonal_relaxed")


def expand_given_paths(*optional_paths: Path | None) -> list[Path]:
    """Expand globs and directories to files, skipping each path that is None."""
    from ppdm_duck.io import paths

    return paths.expand_paths([path for path in optional_paths if path is not None])
