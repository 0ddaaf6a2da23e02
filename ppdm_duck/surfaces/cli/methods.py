"""The commands that list and compare hiding methods."""

from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import ppdm_duck as ppdm
from ppdm_duck.publishing.options import HideOptions
from ppdm_duck.surfaces.cli import inputs, options, results
from ppdm_duck.surfaces.cli.flags import add_option_flags

_IMAGE_SUFFIXES = (".png", ".svg", ".pdf")

Methods = Annotated[
    list[str] | None,
    Option("--method", help="A method to try; repeat for several. [default: all]", metavar="NAME"),
]
Chart = Annotated[
    Path | None, Option(help="Also draw a chart, in this .png, .svg or .pdf file.", metavar="FILE")
]


def methods(out: options.Out = None) -> None:
    """List the hiding methods."""
    results.validate_outputs([out])
    results.output_table(ppdm.methods(), out)


@add_option_flags(HideOptions, exclude=["method"])
def compare(
    data: options.Data,
    secret: options.Secret = None,
    secrets: options.Secrets = None,
    methods: Methods = None,
    out: options.Out = None,
    chart: Chart = None,
    **values: Any,
) -> None:
    """Try hiding methods on one job, and show what each would cost. No release is written."""
    from ppdm_duck.io import paths

    results.validate_outputs([out], data, secrets, values.get("taxonomy"))
    if chart is not None:
        paths.validate_output_path(
            chart,
            [
                *paths.expand_paths(data),
                *inputs.expand_given_paths(secrets, values.get("taxonomy")),
            ],
            _IMAGE_SUFFIXES,
        )
        import_module("ppdm_duck.plots")  # so that a missing extra fails before the methods run
    comparison = ppdm.compare(
        data, inputs.read_pattern_options(secret, secrets, "secret"), methods=methods, **values
    )
    results.print_output(comparison)
    if out is not None:
        results.output_table(comparison.table, out)
    if chart is not None:
        with paths.open_atomic_writer(chart) as file:
            comparison.chart().savefig(file, format=chart.suffix[1:].lower())
        results.print_output(f"Drew the chart in {chart}.")


COMMANDS = [methods, compare]
