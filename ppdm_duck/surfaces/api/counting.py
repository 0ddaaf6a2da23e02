"""The public functions that count patterns and delete items."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any, cast

import polars as pl

from ppdm_duck.backends.base import InputTable, PatternLookup
from ppdm_duck.backends.frame_table import drop_from_source
from ppdm_duck.backends.lazy import run_row_filter
from ppdm_duck.backends.selection import get_backend
from ppdm_duck.counting.options import MatchingOptions, Missing
from ppdm_duck.counting.patterns import INVERTED_FILE_ORDER, build_support_table, match_secrets
from ppdm_duck.engine.steps import create_frame_step
from ppdm_duck.io.bins import Bins
from ppdm_duck.io.columns import BASKET, ITEM, ColumnOptions, Layout, Names
from ppdm_duck.io.paths import Paths
from ppdm_duck.io.patterns import read_patterns, read_victims
from ppdm_duck.mining.intervals import build_support_intervals
from ppdm_duck.options import document_options, parse_options

if TYPE_CHECKING:
    from ppdm_duck.surfaces.api.table_type import TableT


@document_options(ColumnOptions, exclude=["keep"])
def support(
    data: TableT | Paths,
    patterns: Any,
    *,
    basket: Names | None = BASKET,
    item: Names = ITEM,
    layout: Layout | None = None,
    bins: Bins | None = None,
    taxonomy: Any = None,
) -> TableT:
    """Count the baskets that contain each pattern. Items match exactly as they are spelled.

    Args:
        data: A Polars, pandas or Arrow table, a DuckDB relation, a `PostgresTable`, a Spark
            frame, or the path of files.
        patterns: Itemsets or rules, in any form that `hide` takes for its secrets.
        **options

    Returns:
        `itemset`, `count` and `support` for each pattern, in the order given. For a blocked
        release, each count and support has a `_low` and a `_high` column.

    Raises:
        DataError: The data cannot be read as the options describe it.
        SecretError: A pattern is malformed.

    Example:
        >>> import ppdm_duck as ppdm
        >>> lines, columns = ppdm.demo_store(2000), {"basket": "order_id", "item": "sku"}
        >>> ppdm.support(lines, [["caviar"]], **columns)["count"].item()
        0
    """
    backend = get_backend(data)
    values = {"basket": basket, "item": item, "layout": layout, "bins": bins, "taxonomy": taxonomy}
    columns, pattern_rows = (
        parse_options(ColumnOptions, values, backend.name),
        read_patterns(patterns),
    )

    def count_support(session: Any, table: InputTable) -> Any:
        baskets = table.table.baskets
        build_step = build_support_intervals if baskets.has_unknowns else build_support_table
        return session.fetch_frame(build_step(baskets, create_frame_step(pattern_rows)))

    lookup = PatternLookup([pattern_rows], is_normalized=False)
    return cast("TableT", backend.run_query(columns, lookup, count_support, may_be_blocked=True))


@document_options(ColumnOptions, MatchingOptions, exclude=["keep"])
def inverted_file(
    data: TableT | Paths,
    secrets: Any,
    *,
    basket: Names | None = BASKET,
    item: Names = ITEM,
    layout: Layout | None = None,
    bins: Bins | None = None,
    taxonomy: Any = None,
    missing: Missing = "error",
) -> TableT:
    """List the baskets that contain each secret, in any spelling of its items.

    Args:
        data: A Polars, pandas or Arrow table, a DuckDB relation, a `PostgresTable`, a Spark
            frame, or the path of files.
        secrets: A list of itemsets and `Rule`s, or a table or file with the column `itemset`, or
            with `antecedent` and `consequent`.
        **options

    Returns:
        Each `secret` and `basket`, with the basket's number of secrets (`degree`) and of items
        (`size`).

    Raises:
        DataError: The data cannot be read, or appears to be misread.
        SecretError: A secret is malformed, or names an item that the data lacks.

    Example:
        >>> import ppdm_duck as ppdm
        >>> lines, columns = ppdm.demo_store(2000), {"basket": "order_id", "item": "sku"}
        >>> ppdm.inverted_file(lines, [["skim milk", "green paper"]], **columns).columns
        ['secret', 'basket', 'degree', 'size']
    """
    backend = get_backend(data)
    values = {"basket": basket, "item": item, "layout": layout, "bins": bins, "taxonomy": taxonomy}
    columns, patterns = parse_options(ColumnOptions, values, backend.name), read_patterns(secrets)

    def list_baskets(session: Any, table: InputTable, missing: Missing = missing) -> pl.DataFrame:
        matches = match_secrets(table.table.baskets, create_frame_step(patterns), missing)
        return backend.fetch_basket_rows(
            session,
            table,
            matches.named_inverted_file,
            matches.supporting_baskets,
            INVERTED_FILE_ORDER,
        )

    schema_query = partial(list_baskets, missing="ignore")
    result = backend.run_query(
        columns, PatternLookup([patterns]), list_baskets, schema_query=schema_query
    )
    return cast("TableT", result)


@document_options(ColumnOptions)
def drop(
    data: TableT | Paths,
    edits: Any,
    *,
    basket: Names | None = BASKET,
    item: Names = ITEM,
    layout: Layout | None = None,
    bins: Bins | None = None,
    taxonomy: Any = None,
    keep: Names = (),
) -> TableT:
    """Delete items from baskets, in every spelling. Nothing is verified.

    Args:
        data: A Polars, pandas or Arrow table, a DuckDB relation, or the path of files.
        edits: A table or file with the `basket` and `item` of each deletion.
        **options

    Returns:
        The remaining rows, in the type of `data`.

    Raises:
        DataError: A table cannot be read as the options describe it.

    Example:
        >>> import polars as pl
        >>> import ppdm_duck as ppdm
        >>> lines = pl.DataFrame({"basket": [1, 1], "item": ["milk", "tea"]})
        >>> ppdm.drop(lines, pl.DataFrame({"basket": [1], "item": ["Milk"]})).rows()
        [(1, 'tea')]
    """
    columns = ColumnOptions(basket, item, layout, keep, bins=bins, taxonomy=taxonomy)
    drop_victims = partial(drop_from_source, victims=read_victims(edits))
    return cast("TableT", run_row_filter(data, columns, drop_victims))
