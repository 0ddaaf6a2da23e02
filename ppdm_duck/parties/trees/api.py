"""The public tree functions. They run the protocols of `ppdm party run` in one process."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import polars as pl

from ppdm_duck.errors import DataError, OptionError
from ppdm_duck.io.columns import Names, ensure_list, match_column_names
from ppdm_duck.io.paths import PathLike
from ppdm_duck.parties.in_process import RunReport, SiteTables, get_tables_by_site, run_task
from ppdm_duck.parties.task import MIN_ROW_COUNT
from ppdm_duck.parties.trees.horizontal import HorizontalTreeTask, Reveal
from ppdm_duck.parties.trees.prediction import PredictionTask
from ppdm_duck.parties.trees.task import limit_inferred_cuts
from ppdm_duck.parties.trees.vertical import VerticalTreeTask
from ppdm_duck.trees.schema import infer_schema
from ppdm_duck.trees.settings import Criterion, Settings
from ppdm_duck.trees.tables import read_labeled_rows, read_rows, resolve_column
from ppdm_duck.trees.tree import Tree


@dataclass(frozen=True)
class TreeResult(RunReport):
    """The result of `tree`.

    Attributes:
        tree: The tree of the pooled rows, without counts. Every site gets it.
    """

    tree: Tree


@dataclass(frozen=True)
class VerticalTreeResult(RunReport):
    """The result of `vertical_tree`.

    Attributes:
        parts: Each site's part of the tree, by site name.
    """

    parts: dict[str, Tree]


@dataclass(frozen=True)
class PredictionResult(RunReport):
    """The result of `predict`.

    Attributes:
        rows: The rows of the site that had the target, with the added column `prediction`.
    """

    rows: pl.DataFrame


def tree(
    sites: SiteTables,
    *,
    target: str,
    values: Mapping[str, Sequence[Any]] | None = None,
    cuts: Mapping[str, Sequence[float]] | None = None,
    ignore: Names = (),
    criterion: Criterion = "gain",
    min_node: int = MIN_ROW_COUNT,
    max_depth: int = Settings.max_depth,
    reveal: Reveal = "tree",
) -> TreeResult:
    """Fit an ID3 tree to the pooled rows of sites that have the same columns.

    A column that is in neither `values` nor `cuts` has its list inferred from the tables, with at
    most 32 cuts. That list is then public.

    Args:
        sites: Two or more tables or files, as a list or as a dict by site name. Their columns may
            be in any order. Each of `k` sites may have `2**26 / k` rows.
        target: The column to predict. Rows where it is missing are skipped.
        values: The public categories of each categorical column, and the classes of `target`. A
            column that is numeric at only some sites must be listed here.
        cuts: The public cut points of each numeric column.
        ignore: Columns to leave out.
        criterion: `"gain"`. With `reveal="totals"`, also `"gain_ratio"` or `"c4.5"`.
        min_node: The minimum number of rows in a node that is split, at least 5.
        max_depth: The maximum depth of the tree.
        reveal: `"tree"` opens only the splits and the leaves' classes. `"totals"` also opens each
            column's pooled counts to one site, sends far less, and requires three or more sites.

    Returns:
        A result with `tree`, and with `learned`, `opened` and `sent_bytes` as in `Patterns`.

    Raises:
        OptionError: An option is invalid, or unsafe for these sites.
        DataError: The sites' columns differ, or a value is not in its list in `values`.
        TooLargeError: There are too many rows, values or cuts.

    Example:
        >>> import polars as pl
        >>> import ppdm_duck as ppdm
        >>> bank = pl.DataFrame({"income": [10, 20, 60, 70], "loan": ["no", "no", "yes", "yes"]})
        >>> result = ppdm.parties.tree([bank, bank], target="loan", cuts={"income": [40]})
        >>> result.tree.predict(pl.DataFrame({"income": [30, 50]}))["prediction"].to_list()
        ['no', 'yes']
    """
    values, cuts = values or {}, cuts or {}
    text_columns = list(values)
    tables = {
        site: read_rows(data, [str(target)], ignore=ensure_list(ignore), text_columns=text_columns)
        for site, data in get_tables_by_site(sites).items()
    }
    rows, target = read_labeled_rows(_concat_tables(tables, text_columns), target)
    schema = infer_schema(
        rows,
        target,
        values={resolve_column(name, rows.columns): values[name] for name in values},
        cuts={resolve_column(name, rows.columns): cuts[name] for name in cuts},
    )
    public_values: dict[str, Any] = {}
    public_cuts: dict[str, Any] = {}
    empty_columns = []
    for attribute in map(limit_inferred_cuts, schema.attributes):
        if attribute.values is None:
            public_cuts[attribute.name] = attribute.cuts
        elif attribute.values:
            public_values[attribute.name] = attribute.values
        else:
            empty_columns.append(attribute.name)
    task = HorizontalTreeTask(
        target=target,
        values=public_values | {target: schema.classes},
        cuts=public_cuts,
        criterion=criterion,
        min_node=min_node,
        max_depth=max_depth,
        reveal=reveal,
    )
    trees, report_fields = run_task(task, sites, ignore=[*ensure_list(ignore), *empty_columns])
    if len(values) + len(cuts) < rows.width:
        for site in tables:
            report_fields["learned"][site] += (
                " The values and cuts that were taken from the tables."
            )
    return TreeResult(trees[0], **report_fields)


def vertical_tree(
    sites: SiteTables,
    *,
    on: str,
    target: str,
    cuts: Mapping[str, Sequence[float]] | None = None,
    categorical: Names = (),
    ignore: Names = (),
    min_node: int = MIN_ROW_COUNT,
    max_depth: int = Settings.max_depth,
) -> VerticalTreeResult:
    """Fit an ID3 tree to sites that have different columns, joined privately on a key.

    A node's split is opened only to the site that has its column, and a leaf's class only to the
    site that has `target`. Each site infers its categories from its own rows.

    Args:
        sites: Two or more tables or files, as a list or as a dict by site name. Each may have up
            to 2,000,000 rows.
        on: The key column. Keys must be unique within a site, and are compared as text.
        target: The column to predict, which exactly one site has. That site's rows are the training
            rows. If another site lacks a key, its values in that row are missing.
        cuts: The cut points of numeric columns. By default a site uses up to 32 of its own values.
        categorical: Numeric columns to treat as categories.
        ignore: Columns to leave out.
        min_node: The minimum number of rows in a node that is split, at least 5.
        max_depth: The maximum depth of the tree.

    Returns:
        A result with `parts`, a tree for each site name, and with `learned`, `opened` and
        `sent_bytes` as in `Patterns`.

    Raises:
        OptionError: An option is invalid.
        DataError: A key is null or repeated, or not exactly one site has `target`.
        TooLargeError: A site has too many rows, or the rows of all sites, times the values of all
            columns or the nodes at one depth, exceed `2**31`.

    Example:
        >>> import polars as pl
        >>> import ppdm_duck as ppdm
        >>> sites = {
        ...     "bank": pl.DataFrame({"id": range(6), "loan": ["no", "yes"] * 3}),
        ...     "registry": pl.DataFrame({"id": range(6), "region": ["north", "south"] * 3}),
        ... }
        >>> list(ppdm.parties.vertical_tree(sites, on="id", target="loan").parts)
        ['bank', 'registry']
    """
    cuts = cuts or {}
    columns_by_site = {
        site: read_rows(data, [on], text_columns=[on], preserve_text=True).columns
        for site, data in get_tables_by_site(sites).items()
    }
    all_columns = list(dict.fromkeys(name for names in columns_by_site.values() for name in names))
    for name in (*cuts, *ensure_list(categorical), *ensure_list(ignore)):
        # Raises unless some site has the column. Sites may differ in the case of its name.
        resolve_column(name, match_column_names(name, all_columns)[:1] or all_columns)
    options_by_site = {
        site: {
            "cuts": {name: cuts[name] for name in cuts if match_column_names(name, columns)},
            "categorical": [
                name for name in ensure_list(categorical) if match_column_names(name, columns)
            ],
            "ignore": [name for name in ensure_list(ignore) if match_column_names(name, columns)],
        }
        for site, columns in columns_by_site.items()
    }
    task = VerticalTreeTask(target=target, min_node=min_node, max_depth=max_depth)
    parts, report_fields = run_task(task, sites, options_by_site, on=on)
    return VerticalTreeResult(dict(zip(columns_by_site, parts, strict=True)), **report_fields)


def predict(
    sites: SiteTables, *, on: str, parts: Mapping[str, Tree | PathLike]
) -> PredictionResult:
    """Predict with the parts of a tree from `vertical_tree`.

    The site that had the target gets a prediction for each of its rows. A key that another site
    lacks, or a value that the tree has not seen, counts as a missing value.

    Args:
        sites: A table or file for every site that fitted the tree, under the same site names.
        on: The key column. Keys must be unique within a site, and are compared as text.
        parts: Each site's part, or the path that it was saved to, by site name.

    Returns:
        A result with `rows`, which has the added column `prediction`, and with `learned`, `opened`
        and `sent_bytes` as in `Patterns`.

    Raises:
        OptionError: `parts` does not have one part for each site.
        DataError: The parts do not belong to one tree, or a key is null or repeated.
        TooLargeError: There are too many rows.

    Example:
        >>> import polars as pl
        >>> import ppdm_duck as ppdm
        >>> bank = pl.DataFrame({"id": range(6), "loan": ["no", "yes"] * 3})
        >>> registry = pl.DataFrame({"id": range(6), "region": ["north", "south"] * 3})
        >>> parts = ppdm.parties.vertical_tree([bank, registry], on="id", target="loan").parts
        >>> applicants = pl.DataFrame({"id": [3, 4]})
        >>> ppdm.parties.predict([applicants, registry], on="id", parts=parts).rows.rows()
        [(3, 'yes'), (4, 'no')]
    """
    if not isinstance(parts, Mapping):
        raise OptionError(f"parts must be a dict by site name; got {type(parts).__name__}.")
    if set(parts) != set(site_names := list(get_tables_by_site(sites))):
        raise OptionError(f"parts must have the keys {site_names}, like sites; got {list(parts)}.")
    options_by_site = {site: {"tree": part} for site, part in parts.items()}
    results, report_fields = run_task(PredictionTask(), sites, options_by_site, on=on)
    return PredictionResult(next(rows for rows in results if rows is not None), **report_fields)


def _concat_tables(tables: Mapping[str, pl.DataFrame], text_columns: list[str]) -> pl.DataFrame:
    """Concatenate all rows under the first site's column names, only to infer values and cuts."""
    (first_site, first_table), *_ = tables.items()
    for site, table in tables.items():
        unmatched_names = [
            *(name for name in table.columns if not match_column_names(name, first_table.columns)),
            *(name for name in first_table.columns if not match_column_names(name, table.columns)),
        ]
        if unmatched_names:
            raise DataError(
                f'Only one of {first_site} and {site} has a column "{unmatched_names[0]}". Sites '
                "with different rows need the same columns: add it, rename it or drop it."
            )
    pooled_columns = {}
    for name in first_table.columns:
        columns = [table[resolve_column(name, table.columns)] for table in tables.values()]
        is_text = bool(match_column_names(name, text_columns))
        pooled_columns[name] = _concat_columns(name, columns, allow_mixed_types=is_text)
    return pl.DataFrame(pooled_columns)


def _concat_columns(name: str, columns: list[pl.Series], *, allow_mixed_types: bool) -> pl.Series:
    """Concatenate the sites' columns, ignoring the dtype of all-null ones: files give them text."""
    frames, numeric_flags = [], set()
    for column in columns:
        if column.null_count() < len(column):
            numeric_flags.add(column.dtype.is_numeric())
            frames.append(column.to_frame(""))
        else:
            frames.append(pl.Series([None]).new_from_index(0, len(column)).to_frame(""))
    if len(numeric_flags) < 2 or allow_mixed_types:
        with suppress(pl.exceptions.PolarsError):
            return pl.concat(frames, how="vertical_relaxed").to_series()
    raise DataError(f'"{name}" has different types at two sites. Cast it, or list it in values.')
