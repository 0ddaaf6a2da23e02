"""The command that hides a rule in synthetic data."""

from pathlib import Path
from typing import Annotated, Any

import polars as pl
import typer

import ppdm_duck as ppdm
from ppdm_duck.surfaces.cli import results

_MIN_SUPPORT = 0.02
_MIN_CONFIDENCE = 0.5


def demo(
    seed: Annotated[int, typer.Option(min=0, help="The seed of the random data.", metavar="N")] = 0,
    out: Annotated[
        Path | None, typer.Option(help="Also save the store's order lines.", metavar="FILE")
    ] = None,
) -> None:
    """Generate a store, find a rule worth hiding, hide it and audit the release."""
    results.validate_outputs([out])
    lines = ppdm.demo_store(seed=seed)
    results.print_output(
        f"A grocery shares {lines.height:,} order lines with its supplier of white paper."
    )
    if out is not None:
        results.output_table(lines, out)

    options: dict[str, Any] = {"basket": "order_id", "item": "sku"}
    options |= {"min_support": _MIN_SUPPORT, "min_confidence": _MIN_CONFIDENCE}
    rules = ppdm.rules(lines, **options)
    secret = rules.filter(pl.col("consequent").list.contains("green paper")).top_k(1, by="count")
    results.print_output(
        f"Of its {rules.height:,} rules, one tells the supplier who buys from its rival:"
    )
    results.output_table(secret.drop("^.*_count$"), None)

    release = ppdm.hide(lines, secret, **options, keep=["qty"])
    results.print_output(
        f"Hiding it under {_MIN_SUPPORT:.0%} support deletes {release.edits.height:,} lines.\n"
    )
    results.print_output(release.audit)


COMMANDS = [demo]
