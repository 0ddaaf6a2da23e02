"""The `ppdm reconstruct` command."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument

import ppdm_duck as ppdm
from ppdm_duck.reconstruction.options import ReconstructionOptions
from ppdm_duck.surfaces.cli import results
from ppdm_duck.surfaces.cli.flags import add_option_flags
from ppdm_duck.surfaces.cli.options import Out, create_option


@add_option_flags(ReconstructionOptions)
def reconstruct(
    itemsets: Annotated[Path, Argument(help="A file with itemset, and count or support.")],
    out: Out = None,
    errors: Annotated[
        Path | None, create_option("Write each itemset's error to this file.", "FILE")
    ] = None,
    **options: Any,
) -> None:
    """Build baskets in which itemsets have the given counts."""
    results.validate_outputs([out, errors], itemsets)
    reconstruction = ppdm.reconstruct(itemsets, **options)
    results.output_table(reconstruction.data, out)
    if errors is not None:
        results.output_table(reconstruction.errors, errors)
    results.print_output(repr(reconstruction))


COMMANDS = [reconstruct]
