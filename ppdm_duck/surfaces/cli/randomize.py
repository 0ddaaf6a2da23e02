"""The commands under `ppdm randomize`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import ppdm_duck as ppdm
from ppdm_duck.errors import OptionError
from ppdm_duck.io.columns import ITEM, ColumnOptions
from ppdm_duck.options import get_options
from ppdm_duck.randomize.options import AdditiveNoiseOptions, EstimateQuery, HistogramOptions
from ppdm_duck.randomize.response import RandomizedResponse
from ppdm_duck.surfaces.cli import results
from ppdm_duck.surfaces.cli.flags import add_option_flags
from ppdm_duck.surfaces.cli.groups import create_command_group
from ppdm_duck.surfaces.cli.options import Data, Out, create_option

app = create_command_group("Protect individuals with noise, and mine the result.")

TablePath = Annotated[str, Argument(help="A CSV or Parquet file, a quoted glob, or a directory.")]
NoisyPath = Annotated[Path, create_option("The noisy table to write: .csv or .parquet.", "FILE")]
BoundTexts = Annotated[
    list[str], create_option("A column's public range. Repeatable.", "COLUMN=LOW:HIGH")
]
Seed = Annotated[
    str | None, create_option("For tests only: anyone who knows it can remove the noise.", "TEXT")
]
Force = Annotated[bool, Option("--force", help="Overwrite --out, if it was never shared.")]

_UNSUPPORTED_COLUMN_OPTIONS = ("keep", "bins", "taxonomy")


@app.command()
@add_option_flags(ColumnOptions, RandomizedResponse, exclude=_UNSUPPORTED_COLUMN_OPTIONS)
def baskets(
    data: Data,
    items: Annotated[
        Path, create_option("The public item list, with the data's item column.", "FILE")
    ],
    out: NoisyPath,
    unlisted: Annotated[
        str, create_option("error or drop, for items not in --items. [default: error]", "NAME")
    ] = "error",
    seed: Seed = None,
    force: Force = False,
    **options: Any,
) -> None:
    """Randomize baskets, and print the privacy level."""
    from ppdm_duck.randomize.steps import get_public_item_column

    _validate_noisy_output(out, data, items, force=force)
    arguments = {"unlisted": unlisted, "seed": seed, **options}
    results.output_table(ppdm.randomize.baskets(data, items, **arguments), out)
    item_column = get_public_item_column(
        ColumnOptions(None, options.get("item", ITEM), options.get("layout"))
    )
    noise_options = {name: options.get(name) for name in get_options(RandomizedResponse)}
    per_item, per_basket = ppdm.randomize.privacy(items, item=item_column, **noise_options)
    results.print_output(f"Epsilon is {per_item:.4g} per item and {per_basket:.4g} per basket.")


@app.command()
@add_option_flags(
    ColumnOptions, RandomizedResponse, EstimateQuery, exclude=_UNSUPPORTED_COLUMN_OPTIONS
)
def itemsets(data: Data, out: Out = None, **options: Any) -> None:
    """Estimate the frequent itemsets from randomized baskets."""
    results.validate_outputs([out], data)
    results.output_table(ppdm.randomize.itemsets(data, **options), out, sort_by="count")


@app.command()
@add_option_flags(AdditiveNoiseOptions)
def numbers(
    table: TablePath,
    bounds: BoundTexts,
    out: NoisyPath,
    keep: Annotated[
        list[str] | None, create_option("A column to release without noise. Repeatable.", "COLUMN")
    ] = None,
    names: Annotated[
        str | None, create_option("The columns of a file without a header.", "A,B,C")
    ] = None,
    seed: Seed = None,
    force: Force = False,
    **options: Any,
) -> None:
    """Add noise to numeric columns."""
    _validate_noisy_output(out, table, force=force)
    if names is not None:
        options["names"] = [name.strip() for name in names.split(",")]
    noisy = ppdm.randomize.numbers(
        table, bounds=_parse_bounds(bounds), keep=keep or (), seed=seed, **options
    )
    results.output_table(noisy, out)


@app.command()
@add_option_flags(AdditiveNoiseOptions, HistogramOptions)
def distribution(table: TablePath, bounds: BoundTexts, out: Out = None, **options: Any) -> None:
    """Estimate the histogram of the true values from noisy ones."""
    results.validate_outputs([out], table)
    histograms = ppdm.randomize.distribution(table, bounds=_parse_bounds(bounds), **options)
    results.output_table(histograms, out)


@app.command()
@add_option_flags(AdditiveNoiseOptions, HistogramOptions, exclude=["method"])
def tree(
    table: TablePath,
    target: Annotated[str, create_option("The class column.", "COLUMN")],
    bounds: BoundTexts,
    ignore: Annotated[
        list[str] | None, create_option("A column to exclude. Repeatable.", "COLUMN")
    ] = None,
    categorical: Annotated[
        list[str] | None,
        create_option("A numeric column to treat as categories. Repeatable.", "COLUMN"),
    ] = None,
    min_branch: Annotated[
        int | None, create_option("The minimum row count in two branches of a split.", "N")
    ] = None,
    max_depth: Annotated[int | None, create_option("The maximum depth of the tree.", "N")] = None,
    out: Annotated[Path | None, create_option("Save the tree in this .json file.", "FILE")] = None,
    **options: Any,
) -> None:
    """Fit a decision tree for true values from noisy ones."""
    from ppdm_duck.io import paths

    if out is not None:
        paths.validate_output_path(out, paths.expand_paths(table), [".json"])
    fitted_tree = ppdm.randomize.tree(
        table,
        target=target,
        bounds=_parse_bounds(bounds),
        ignore=ignore or (),
        categorical=categorical or (),
        min_branch=min_branch,
        max_depth=max_depth,
        **options,
    )
    results.print_output(repr(fitted_tree))
    if out is not None:
        fitted_tree.save(out)
        results.print_output(f"Saved the tree in {out}.")


def _validate_noisy_output(out: Path, *inputs: str | Path, force: bool) -> None:
    results.validate_outputs([out], *inputs)
    if out.exists() and not force:
        raise OptionError(
            f"{out} exists. Each noisy copy of the same data reveals more of it, so overwrite "
            "this one with --force only if it was never shared."
        )


def _parse_bounds(texts: list[str]) -> dict[str, tuple[float, float]]:
    bounds = {}
    for text in texts:
        name, _, range_text = text.rpartition("=")
        try:
            low, high = map(float, range_text.split(":"))
        except ValueError:
            name = ""
        if not name or name in bounds:
            raise OptionError(
                f"--bounds must name each column once, as in age=17:90; got {text!r}."
            )
        bounds[name] = low, high
    return bounds
