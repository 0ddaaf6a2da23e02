"""`ppdm compile`: jobs as plain SQL, printed to standard output."""

from typing import Annotated, Any

from typer import Option, echo

from ppdm_duck.auditing.options import AuditOptions
from ppdm_duck.io.columns import ColumnOptions
from ppdm_duck.mining.queries import ItemsetQuery, RuleQuery
from ppdm_duck.options import SCRIPT
from ppdm_duck.publishing.options import HideOptions
from ppdm_duck.surfaces.cli import inputs, options
from ppdm_duck.surfaces.cli.flags import add_option_flags
from ppdm_duck.surfaces.cli.groups import create_command_group

app = create_command_group("Print a job as a script of plain SQL, which runs without Python.")

Dialect = Annotated[
    str, Option(metavar="NAME", help="duckdb, postgres, spark, or any other that sqlglot writes.")
]
Table = Annotated[str, Option(metavar="NAME", help="The table of order lines, named as in SQL.")]
Into = Annotated[
    str | None, Option(metavar="NAME", help="Create this table; do not show the rows.")
]
InlineValues = Annotated[
    bool,
    Option(
        "--inline-values",
        help="For PostgreSQL clients other than psql: write the secrets and the seed as literals, "
        "which the server may log.",
    ),
]
MaxLen = Annotated[int, Option(metavar="N", help="The maximum length of a pattern.")]


@app.command()
@add_option_flags(ColumnOptions, ItemsetQuery, backend=SCRIPT)
def itemsets(
    dialect: Dialect,
    table: Table,
    max_len: MaxLen,
    into: Into = None,
    **values: Any,
) -> None:
    """Mine the frequent itemsets."""
    from ppdm_duck.publishing.scripts import compile_mining_script

    _print_script(
        compile_mining_script(ItemsetQuery, dialect, table, into, max_len=max_len, **values)
    )


@app.command()
@add_option_flags(ColumnOptions, RuleQuery, backend=SCRIPT)
def rules(
    dialect: Dialect,
    table: Table,
    max_len: MaxLen,
    into: Into = None,
    **values: Any,
) -> None:
    """Mine the association rules."""
    from ppdm_duck.publishing.scripts import compile_mining_script

    _print_script(compile_mining_script(RuleQuery, dialect, table, into, max_len=max_len, **values))


@app.command()
@add_option_flags(HideOptions, backend=SCRIPT)
def hide(
    dialect: Dialect,
    table: Table,
    into: Annotated[str, Option(metavar="NAME", help="The table to create for the release.")],
    secret: options.Secret = None,
    secrets: options.Secrets = None,
    method: Annotated[
        str, Option(metavar="NAME", help="One that `ppdm methods` lists for scripts.")
    ] = "swa",
    inline_values: InlineValues = False,
    **values: Any,
) -> None:
    """Hide secrets, recount, and create the release."""
    from ppdm_duck.publishing.scripts import compile_hiding_script

    secret_table = inputs.read_pattern_options(secret, secrets, "secret")
    _print_script(
        compile_hiding_script(
            dialect, table, secret_table, into, inline_values, method=method, **values
        )
    )


@app.command()
@add_option_flags(AuditOptions, backend=SCRIPT)
def audit(
    dialect: Dialect,
    table: Table,
    released: Annotated[str, Option(metavar="NAME", help="The table to check, whoever made it.")],
    secret: options.Secret = None,
    secrets: options.Secrets = None,
    into: Into = None,
    inline_values: InlineValues = False,
    **values: Any,
) -> None:
    """Check whether each secret is hidden in a release."""
    from ppdm_duck.publishing.scripts import compile_audit_script

    secret_table = inputs.read_pattern_options(secret, secrets, "secret")
    _print_script(
        compile_audit_script(dialect, table, released, secret_table, into, inline_values, **values)
    )


@app.command()
def macros() -> None:
    """Print the DuckDB macros that need no Python, to store in a database."""
    from ppdm_duck.publishing.stored_macros import compile_stored_macros

    _print_script(compile_stored_macros())


def _print_script(script: str) -> None:
    """Print UTF-8 in any locale, since a replaced character would change a secret."""
    echo(script.encode(), nl=False)
