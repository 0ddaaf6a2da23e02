"""The commands that evaluate, apply and plot mined rules."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

import ppdm_duck as ppdm
from ppdm_duck.io.columns import ColumnOptions
from ppdm_duck.mining.queries import EvaluationOptions, RecommendationOptions
from ppdm_duck.options import get_options
from ppdm_duck.surfaces.cli import inputs, options, results
from ppdm_duck.surfaces.cli.flags import add_option_flags

Rules = Annotated[str, Argument(help="A CSV or Parquet file of rules, as ppdm writes it.")]
RecommendationCount = Annotated[
    int, Option("--k", "-k", help=get_options(RecommendationOptions)["k"].help, metavar="N")
]


@add_option_flags(ColumnOptions, EvaluationOptions, exclude=["keep"])
def evaluate(
    rules: Rules,
    data: options.Data,
    out: options.Out = None,
    **values: Any,
) -> None:
    """Count and measure rules on other data."""
    results.validate_outputs([out], rules, data, values.get("taxonomy"))
    evaluated_rules = ppdm.evaluate(rules, data, **values)
    results.output_table(evaluated_rules if out else evaluated_rules.drop("^.*_count$"), out)


@add_option_flags(ColumnOptions, RecommendationOptions, exclude=["keep"])
def recommend(
    data: options.Data,
    rules: Rules,
    k: RecommendationCount = RecommendationOptions.k,
    out: options.Out = None,
    **values: Any,
) -> None:
    """Suggest the next items for each basket."""
    results.validate_outputs([out], rules, data, values.get("taxonomy"))
    results.output_table(ppdm.recommend(data, rules, k=k, **values), out)


def plot(
    rules: Rules,
    out: Annotated[Path, Option(help="The image file: .png, .svg or .pdf.", metavar="FILE")],
    kind: Annotated[
        Literal["scatter", "graph", "matrix"], Option(help="What to draw.")
    ] = "scatter",
    secret: options.Secret = None,
    secrets: options.Secrets = None,
    rank_by: Annotated[
        str | None, Option(help="Colors and ranks the rules. [default: lift]", metavar="COLUMN")
    ] = None,
    top: Annotated[int | None, Option(help="The maximum number of rules.", metavar="N")] = None,
) -> None:
    """Draw rules, and mark those that contain a secret."""
    from ppdm_duck.io import paths

    input_paths = paths.expand_paths([rules, secrets] if secrets else rules)
    paths.validate_output_path(out, input_paths, [".png", ".svg", ".pdf"])
    secret_table = (
        inputs.read_pattern_options(secret, secrets, "secret") if secret or secrets else None
    )
    values = {"rank_by": rank_by, "top": top}
    plot_options = {name: value for name, value in values.items() if value is not None}
    figure = getattr(ppdm.plots, kind)(rules, secrets=secret_table, **plot_options)
    with paths.open_atomic_writer(out, is_private=secret_table is not None) as file:
        figure.savefig(file, format=out.suffix[1:].lower(), dpi=150)
    results.print_output(f"Wrote {out}. {figure.get_suptitle()}.")


COMMANDS = [evaluate, recommend, plot]
