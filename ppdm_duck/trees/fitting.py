"""`fit`, which reads a user's table and grows a tree on it."""

from collections.abc import Mapping, Sequence
from typing import Any

from ppdm_duck.io.columns import Names, ensure_list
from ppdm_duck.trees.local import grow_tree
from ppdm_duck.trees.schema import infer_schema
from ppdm_duck.trees.settings import Branching, Criterion, Method, Missing, Settings
from ppdm_duck.trees.tables import read_labeled_rows, resolve_column
from ppdm_duck.trees.tree import Tree


def fit(
    table: Any,
    *,
    target: str,
    method: Method = "c4.5",
    criterion: Criterion | None = None,
    branching: Branching | None = None,
    missing: Missing | None = None,
    min_node: int | None = None,
    min_branch: int | None = None,
    max_depth: int | None = None,
    prune: bool | None = None,
    ignore: Names = (),
    categorical: Names = (),
    values: Mapping[str, Sequence[Any]] | None = None,
    cuts: Mapping[str, Sequence[float]] | None = None,
    names: Sequence[str] | None = None,
) -> Tree:
    """Fit a decision tree that predicts `target` from the other columns.

    Args:
        table: A dataframe, DuckDB relation or file path.
        target: The class column. Rows where it is missing are skipped.
        method: `"c4.5"` (Quinlan 1993) or `"id3"` (Quinlan 1986). It sets the defaults of the
            options from `criterion` to `prune`.
        criterion: `"gain"` (ID3's default), `"gain_ratio"`, or `"c4.5"` (C4.5's default): the best
            gain ratio among the splits of at least mean gain, with a penalty for the number of
            cuts tried.
        branching: How categories are split. `"multiway"` (ID3's default) has one branch per
            category, and `"binary"` tests one category against the rest. `"best"` (C4.5's default)
            grows both trees and keeps the one with the lower estimated error.
        missing: With `"skip"` (C4.5's default), missing values lower their column's gain and follow
            the largest branch. With `"value"` (ID3's default), they have their own branch.
        min_node: The minimum number of rows in a node that is split. Default 2.
        min_branch: A split needs two branches with this many rows. Default 2, or 1 for ID3.
        max_depth: The maximum depth, at most 100. Default 50.
        prune: Whether to replace subtrees with leaves by Quinlan's pessimistic error estimate, at
            25% confidence. By default C4.5 prunes and ID3 does not.
        ignore: Columns to leave out, such as identifiers.
        categorical: Numeric columns to treat as categories.
        values: The categories of a column, or the classes of `target`, by column name. By default
            they are the column's sorted distinct values.
        cuts: The candidate cut points of a numeric column, by column name. By default they are its
            distinct values, or up to 254 quantiles if it has more than 255.
        names: The column names of a text file that has no header. Without them, refer to its
            columns as `column1`, `column2` and so on.

    Returns:
        The fitted `Tree`.

    Raises:
        OptionError: An option is invalid.
        DataError: A column is absent or has an unsupported type, a value is not in its list in
            `values`, or no row has a class.
        TooLargeError: A column has more than 5,000 categories, or the tree has too many nodes.

    Example:
        >>> import polars as pl
        >>> import ppdm_duck as ppdm
        >>> table = pl.DataFrame({"income": [10, 20, 60, 70], "loan": ["no", "no", "yes", "yes"]})
        >>> ppdm.trees.fit(table, target="loan")
        income <= 20: no (2 of 2)
        income > 20: yes (2 of 2)
    """
    settings = Settings.from_method(
        method,
        criterion=criterion,
        branching=branching,
        missing=missing,
        min_node=min_node,
        min_branch=min_branch,
        max_depth=max_depth,
        prune=prune,
    )
    text_columns = [*ensure_list(categorical), *ensure_list(list(values or ()))]
    rows, target = read_labeled_rows(
        table, target, names=names, ignore=ignore, text_columns=text_columns
    )

    def resolve_keys[Value](by_name: Mapping[str, Value] | None) -> dict[str, Value]:
        return {
            resolve_column(name, rows.columns): value for name, value in (by_name or {}).items()
        }

    schema = infer_schema(
        rows,
        target,
        categorical=[resolve_column(name, rows.columns) for name in ensure_list(categorical)],
        values=resolve_keys(values),
        cuts=resolve_keys(cuts),
    )
    return grow_tree(rows, schema, settings)
