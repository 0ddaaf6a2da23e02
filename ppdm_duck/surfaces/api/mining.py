"""The public functions that mine itemsets and rules."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, cast

from ppdm_duck.backends.selection import get_backend
from ppdm_duck.counting.options import Missing
from ppdm_duck.io.bins import Bins
from ppdm_duck.io.columns import BASKET, ITEM, ColumnOptions, Layout, Names
from ppdm_duck.io.paths import Paths
from ppdm_duck.mining.measures import DEFAULT_CORRECTION, Correction, Measures
from ppdm_duck.mining.queries import Items, ItemsetKind, ItemsetQuery, Pruning, RuleQuery
from ppdm_duck.options import document_options, parse_option_groups
from ppdm_duck.validation import Proportion

if TYPE_CHECKING:
    from ppdm_duck.surfaces.api.table_type import TableT


@document_options(ColumnOptions, ItemsetQuery, exclude=["keep"])
def itemsets(
    data: TableT | Paths,
    *,
    basket: Names | None = BASKET,
    item: Names = ITEM,
    layout: Layout | None = None,
    bins: Bins | None = None,
    taxonomy: Any = None,
    min_support: Proportion | None = None,
    min_count: int | None = None,
    min_len: int = 1,
    max_len: int | None = None,
    kind: ItemsetKind = "all",
    top_k: int | None = None,
    contains: Items | None = None,
    exclude: Items | None = None,
    missing: Missing = "error",
    by: Names | None = None,
) -> TableT:
    """Mine the frequent itemsets. Give `min_support`, `min_count` or `top_k`.

    Args:
        data: A Polars, pandas or Arrow table, a DuckDB relation, a `PostgresTable`, a Spark
            frame, or the path of files.
        **options

    Returns:
        `itemset`, `count` and `support` after any `by` columns, in the type of `data`. For a
        blocked release, each count and support has a `_low` and a `_high` column.

    Raises:
        OptionError: An option is invalid, or is not supported on this backend.
        DataError: The data cannot be read as the options describe it.
        TooLargeError: The result would have over 50 million rows.

    Example:
        >>> import ppdm_duck as ppdm
        >>> lines, columns = ppdm.demo_store(2000), {"basket": "order_id", "item": "sku"}
        >>> ppdm.itemsets(lines, **columns, top_k=3).height
        3
    """
    return cast("TableT", _mine_patterns(ItemsetQuery, **locals()))


@document_options(ColumnOptions, RuleQuery, exclude=["keep"])
def rules(
    data: TableT | Paths,
    *,
    basket: Names | None = BASKET,
    item: Names = ITEM,
    layout: Layout | None = None,
    bins: Bins | None = None,
    taxonomy: Any = None,
    min_support: Proportion | None = None,
    min_count: int | None = None,
    min_confidence: Proportion = 0,
    min_len: int = 1,
    max_len: int | None = None,
    min_antecedent_len: int = 1,
    max_antecedent_len: int | None = None,
    min_consequent_len: int = 1,
    max_consequent_len: int | None = None,
    kind: ItemsetKind = "all",
    top_k: int | None = None,
    contains: Items | None = None,
    exclude: Items | None = None,
    missing: Missing = "error",
    by: Names | None = None,
    antecedent: Items | None = None,
    consequent: Items | None = None,
    min_lift: Proportion | None = None,
    prune: Pruning | None = None,
    measures: Measures | None = None,
    correction: Correction = DEFAULT_CORRECTION,
) -> TableT:
    """Mine the association rules of the frequent itemsets.

    The options shared with `itemsets` apply to the union of a rule's two sides.

    Args:
        data: A Polars, pandas or Arrow table, a DuckDB relation, a `PostgresTable`, a Spark
            frame, or the path of files.
        **options

    Returns:
        `antecedent`, `consequent`, `count`, `antecedent_count`, `consequent_count`, `support`,
        `confidence`, `lift` and any `measures`, in the type of `data`.

    Raises:
        OptionError: An option is invalid, or is not supported on this backend.
        DataError: The data cannot be read as the options describe it.
        TooLargeError: The result would have over 50 million rows.

    Example:
        >>> import ppdm_duck as ppdm
        >>> lines, columns = ppdm.demo_store(2000), {"basket": "order_id", "item": "sku"}
        >>> rules = ppdm.rules(lines, **columns, min_support=0.02, min_confidence=0.5)
        >>> rules["confidence"].min() >= 0.5
        True
    """
    return cast("TableT", _mine_patterns(RuleQuery, **locals()))


def _mine_patterns(query_type: type[ItemsetQuery], data: Any, **options: Any) -> Any:
    backend = get_backend(data)
    return backend.mine_patterns(
        *parse_option_groups([ColumnOptions, query_type], options, backend.name)
    )
