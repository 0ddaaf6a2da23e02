"""The Typer settings of every command group."""

import typer


def create_command_group(help_text: str) -> typer.Typer:
    """Return a command group with plain-text help."""
    return typer.Typer(
        help=help_text,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,  # They would print local variables, including secrets.
    )
