"""The commands under `ppdm tree`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import ppdm_duck as ppdm
from ppdm_duck.errors import OptionError
from ppdm_duck.options import raise_option_errors
from ppdm_duck.surfaces.cli import options, results
from ppdm_duck.surfaces.cli.groups import create_command_group
from ppdm_duck.surfaces.cli.options import create_option

app = create_command_group("Fit decision trees, and hide classification rules.")


Table = Annotated[str, Argument(help="A CSV or Parquet file, a quoted glob, or a directory.")]
SavedTree = Annotated[Path, Argument(help="A tree that `ppdm tree fit` saved.")]
Target = Annotated[str, create_option("The class column.", "COLUMN")]
Names = Annotated[str | None, create_option("The columns of a file without a header.", "A,B,C")]
Ignore = Annotated[
    list[str] | None, create_option("A column to leave out; repeat for several.", "COLUMN")
]
Categorical = Annotated[
    list[str] | None, create_option("A numeric column to treat as categories.", "COLUMN")
]
PictureFile = Annotated[
    Path | None, create_option("Draw the tree in this .png, .svg or .pdf file.", "FILE")
]
ReleaseFile = Annotated[Path | None, create_option("The table to share: .csv or .parquet.", "FILE")]

_PICTURE_EXTENSIONS = [".png", ".svg", ".pdf"]


@app.command()
def fit(
    table: Table,
    target: Target,
    method: Annotated[str | None, create_option("c4.5 or id3. [default: c4.5]", "NAME")] = None,
    criterion: Annotated[str | None, create_option("c4.5, gain_ratio or gain.", "NAME")] = None,
    branching: Annotated[str | None, create_option("best, multiway or binary.", "NAME")] = None,
    missing: Annotated[str | None, create_option("Missing values: skip or value.", "NAME")] = None,
    min_node: Annotated[
        int | None, create_option("Minimum rows in a node that is split.", "N")
    ] = None,
    min_branch: Annotated[
        int | None, create_option("Minimum rows in two branches of a split.", "N")
    ] = None,
    max_depth: Annotated[int | None, create_option("Maximum depth. [default: 50]", "N")] = None,
    prune: Annotated[bool | None, Option(help="By default c4.5 prunes, and id3 does not.")] = None,
    ignore: Ignore = None,
    categorical: Categorical = None,
    names: Names = None,
    out: Annotated[Path | None, create_option("Save the tree in this .json file.", "FILE")] = None,
    picture: PictureFile = None,
) -> None:
    """Fit a tree and print it."""
    arguments = _collect_arguments(locals(), "table", "out", "picture")
    _validate_output_path(out, [".json"], table)
    _validate_output_path(picture, _PICTURE_EXTENSIONS, table)
    tree = ppdm.trees.fit(table, **arguments)
    _show_tree(tree, picture)
    if out is not None:
        tree.save(out)
        results.print_output(f"Saved the tree in {out}.")


@app.command()
def show(
    tree: SavedTree,
    picture: PictureFile = None,
    max_leaves: Annotated[
        int | None, create_option("Maximum leaves in the picture. [default: 30]", "N")
    ] = None,
) -> None:
    """Print a saved tree."""
    if max_leaves is not None and picture is None:
        raise OptionError(f"--max-leaves {max_leaves} requires --picture.")
    _validate_output_path(picture, _PICTURE_EXTENSIONS, tree)
    _show_tree(ppdm.trees.load(tree), picture, **options.select_given({"max_leaves": max_leaves}))


@app.command()
def rules(tree: SavedTree, out: options.Out = None) -> None:
    """List a saved tree's rules."""
    results.validate_outputs([out], tree)
    tree_rules = ppdm.trees.load(tree).rules()
    results.output_table(
        tree_rules, out, sort_by="count" if "count" in tree_rules.columns else None
    )


@app.command()
def sql(tree: SavedTree) -> None:
    """Print a saved tree as a CASE expression."""
    print(ppdm.trees.load(tree).sql())


@app.command()
def predict(
    tree: SavedTree,
    table: Table,
    name: Annotated[
        str | None, create_option("The new column. [default: prediction]", "COLUMN")
    ] = None,
    names: Names = None,
    out: options.Out = None,
) -> None:
    """Add each row's predicted class to a table."""
    arguments = _collect_arguments(locals(), "tree", "table", "out")
    results.validate_outputs([out], tree, table)
    results.output_table(ppdm.trees.load(tree).predict(table, **arguments), out)


@app.command()
def hide(
    table: Table,
    target: Target,
    secret: Annotated[
        list[str] | None,
        create_option("'color = red, age > 30 => yes'; repeat for several.", "TEXT"),
    ] = None,
    secrets: Annotated[Path | None, create_option("Rows of `ppdm tree rules`.", "FILE")] = None,
    max_confidence: options.MaxConfidence = None,
    method: Annotated[
        str | None, create_option("blank, rdtca or rgdtca. [default: blank]", "NAME")
    ] = None,
    seed: options.Seed = None,
    ignore: Ignore = None,
    categorical: Categorical = None,
    names: Names = None,
    out: ReleaseFile = None,
    force: options.Force = False,
) -> None:
    """Hide classification rules, verify, and print the audit. Only --out writes a file."""
    arguments = _collect_arguments(locals(), "table", "secret", "secrets", "out", "force")
    results.validate_outputs([out], table, secrets)
    results.check_overwrite(out, force=force)
    release = ppdm.trees.hide(table, [*(secret or []), *filter(None, [secrets])], **arguments)
    results.print_output(release.audit)
    if out is not None:
        results.output_table(release.data, out)


@app.command()
def sample(
    table: Table,
    target: Target,
    error: Annotated[
        float | None, create_option("Minimum error rate of a classifier.", "FRACTION")
    ] = None,
    size: Annotated[
        int | None, create_option("Print the error bound for this sample size.", "N")
    ] = None,
    seed: options.Seed = None,
    ignore: Ignore = None,
    categorical: Categorical = None,
    names: Names = None,
    out: ReleaseFile = None,
    force: options.Force = False,
) -> None:
    """Compute the size of a sample too small to train a classifier. With --out, draw it."""
    arguments = _collect_arguments(locals(), "table", "out", "force")
    raise_option_errors(_find_sample_conflicts(error, size, seed, out))
    results.validate_outputs([out], table)
    results.check_overwrite(out, force=force)
    if out is not None:
        results.output_table(ppdm.trees.sample(table, **arguments), out)
    elif size is None:
        results.print_output(f"Share at most {ppdm.trees.sample_size(table, **arguments):,} rows.")
    else:
        results.print_output(
            f"Expect an error of at least {ppdm.trees.sample_error(table, **arguments):.1%}."
        )


def _find_sample_conflicts(
    error: float | None, size: int | None, seed: object, out: Path | None
) -> Iterator[str]:
    if error is None and size is None:
        yield "Give --error or --size; got neither."
    if error is not None and size is not None:
        yield f"Give --error or --size, not both; got --error {error} and --size {size}."
    if out and error is None:
        yield f"--out {out} requires --error."
    if seed and not out:
        yield "--seed requires --out."


def _collect_arguments(parameters: dict[str, Any], *excluded_names: str) -> dict[str, Any]:
    """Return the options that the user set, without `excluded_names`, with `names` as a list."""
    arguments = options.select_given(parameters, *excluded_names)
    if "names" in arguments:
        arguments["names"] = [name.strip() for name in arguments["names"].split(",")]
    return arguments


def _validate_output_path(out: Path | None, extensions: list[str], source: str | Path) -> None:
    from ppdm_duck.io import paths

    if out is not None:
        paths.validate_output_path(out, paths.expand_paths(source), extensions)


def _show_tree(tree: ppdm.trees.Tree, picture: Path | None, **plot_options: int) -> None:
    from ppdm_duck.io import paths

    results.print_output(str(tree))
    if picture is not None:
        figure = tree.plot(**plot_options)
        with paths.open_atomic_writer(picture) as file:
            figure.savefig(file, format=picture.suffix[1:].lower(), dpi=144)
        results.print_output(f"Drew the tree in {picture}.")
