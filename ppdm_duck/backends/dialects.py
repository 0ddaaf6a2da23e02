"""Transpilation of steps from DuckDB's SQL to other dialects, with sqlglot."""

from contextlib import suppress
from functools import lru_cache

import sqlglot
from sqlglot import exp

from ppdm_duck.backends.dialect_rewrites import rewrite_for_dialect
from ppdm_duck.errors import OptionError

_MATERIALIZED_HINT_DIALECTS = ("duckdb", "postgres")


def transpile_sql(statement: str, dialect: str) -> str:
    """Transpile `statement` to `dialect`. Every identifier is quoted, as it may be a keyword."""
    tree = sqlglot.parse_one(statement, read="duckdb")
    if dialect not in _MATERIALIZED_HINT_DIALECTS:
        for cte in tree.find_all(exp.CTE):
            cte.set("materialized", None)
    rewrite_for_dialect(tree, dialect)
    try:
        return tree.sql(
            dialect,
            identify=True,
            pretty=True,
            comments=False,
            unsupported_level=sqlglot.ErrorLevel.RAISE,
        )
    except sqlglot.errors.UnsupportedError as error:
        raise OptionError(
            f"dialect={dialect!r} cannot run this job ({error}). Use another dialect."
        ) from None


def parse_table_name(name: str, dialect: str, parameter: str = "The table name") -> exp.Table:
    """Parse a name such as `sales."Order Lines"`, and quote it in the case that `dialect` uses.

    `parameter` is the subject of the error message for an invalid name.
    """
    with suppress(sqlglot.errors.SqlglotError):
        table = sqlglot.parse_one(name, read=dialect, into=exp.Table)
        if all(node is table or isinstance(node, exp.Identifier) for node in table.walk()):
            for part in table.parts:
                sqlglot.Dialect.get_or_raise(dialect).normalize_identifier(part).set("quoted", True)
            return table
    example = exp.to_identifier("Order Lines", quoted=True).sql(dialect)
    # The value is omitted, since it may be a misplaced URL with a password.
    raise OptionError(
        f"{parameter} is not a valid SQL identifier. Name a table as in SQL, such as orders or "
        f"sales.{example}."
    )


def build_item_sort_key(dialect: str) -> str:
    """Return the SQL sort key for `typed_item`, of unknown type. Text sorts by its bytes."""
    if dialect != "postgres":
        return "typed_item"
    text_types = "('text', 'character varying', 'character')"
    is_text = f"cast(pg_typeof(typed_item) as varchar) in {text_types}"
    return f"case when {is_text} then item end asc, typed_item"


@lru_cache(maxsize=1024)
def list_selected_columns(query: str) -> list[str]:
    """Return the output column names of `query`, with `*` for a wildcard."""
    return sqlglot.parse_one(query, read="duckdb", into=exp.Select).named_selects
