"""The `ppdm` command. It exits with 1 if an audit fails, 2 on any error and 130 on Ctrl-C."""

import signal
import sys

import typer

from ppdm_duck.surfaces.cli import (
    analysis,
    demo,
    hiding,
    methods,
    mining,
    party,
    randomize,
    reconstruction,
    scripts,
    sequences,
    sql,
    tree,
)
from ppdm_duck.surfaces.cli.error_handling import exit_with_error, guard_standard_output
from ppdm_duck.surfaces.cli.groups import create_command_group

app = create_command_group("Mine association rules, hide the secret ones and prove it.")
for module in (
    mining,
    hiding,
    methods,
    analysis,
    reconstruction,
    sql,
    demo,
):
    for command in module.COMMANDS:
        app.command()(command)
app.add_typer(scripts.app, name="compile")
app.add_typer(party.app, name="party")
app.add_typer(tree.app, name="tree")
app.add_typer(sequences.app, name="sequences")
app.add_typer(randomize.app, name="randomize")


def main() -> None:
    """Run the command line."""
    # Handle SIGTERM like Ctrl-C, so that temporary files are removed.
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    try:
        guard_standard_output()
        app(prog_name="ppdm")
    except SystemExit as exit_request:
        # Typer and Rich also exit with 1 while they handle an EOFError or a BrokenPipeError.
        handled_error = exit_request.__context__
        if exit_request.code == 1 and handled_error and not isinstance(handled_error, typer.Exit):
            exit_with_error(handled_error.__cause__ or handled_error)
        raise
    except KeyboardInterrupt:
        sys.exit(130)
    except BaseException as error:  # A panic in Polars is not an Exception.
        exit_with_error(error)
