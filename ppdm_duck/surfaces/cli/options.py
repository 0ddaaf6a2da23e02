"""The parameters that commands share, besides the flags derived from option declarations."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option


def create_option(help_text: str, metavar: str, *names: str) -> Any:
    """Return a Typer option that shows no default, since `help_text` states any default."""
    return Option(*names, help=help_text, metavar=metavar, show_default=False)


Data = Annotated[
    str, Argument(help="A CSV, Parquet or .dat file, a quoted glob, or a Parquet directory.")
]
Out = Annotated[
    Path | None, create_option("Write the whole result to this .csv or .parquet file.", "FILE")
]
_PATTERN_HELP = (
    """'a, b => c' or 'a, b', with "double quotes" around items with commas. Repeatable."""
)
_PATTERN_FILE_HELP = "A file with itemset, or antecedent and consequent, as ppdm writes it."
Secret = Annotated[list[str] | None, create_option(_PATTERN_HELP, "TEXT")]
Secrets = Annotated[Path | None, create_option(_PATTERN_FILE_HELP, "FILE")]
Patterns = Annotated[Path | None, create_option(_PATTERN_FILE_HELP, "FILE", "--patterns")]
Seed = Annotated[
    str | None, create_option("By default, a fingerprint of the job. Keep it private.", "TEXT")
]
ReleaseOut = Annotated[
    Path | None, create_option("The release: .csv, .parquet, .dat, or a new table.", "FILE")
]
Ledger = Annotated[
    Path | None,
    create_option("The private record of published baskets, which never change.", "FILE"),
]
Force = Annotated[bool, Option("--force", help="Replace --out, even without a ledger.")]
DryRun = Annotated[bool, Option("--dry-run", help="Show the verdict and the cost; write nothing.")]
Report = Annotated[
    list[Path] | None,
    create_option("Write a private report, .html or .json; repeat for both.", "FILE"),
]
EditsOut = Annotated[Path | None, create_option("Also write the private list of edits.", "FILE")]
Exposure = Annotated[bool, Option("--exposure", help="Also show what a recipient would see.")]
SideEffects = Annotated[bool, Option("--side-effects", help="Also count the patterns lost.")]
MaxConfidence = Annotated[float | None, create_option("The upper limit on confidence.", "FRACTION")]


def select_given(parameters: dict[str, Any], *excluded_names: str) -> dict[str, Any]:
    """Return the `parameters` that were given, other than `excluded_names`."""
    return {
        name: value
        for name, value in parameters.items()
        if value is not None and name not in excluded_names
    }
