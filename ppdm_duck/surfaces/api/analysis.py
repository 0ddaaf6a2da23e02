"""The public functions that apply mined rules to data."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, cast

import polars as pl

from ppdm_duck.backends.lazy import run_query
from ppdm_duck.counting.baskets import Baskets
from ppdm_duck.counting.tables import read_source
from ppdm_duck.engine.session import open_session
from ppdm_duck.engine.steps import Step, create_frame_step
from ppdm_duck.io.bins import Bins
from ppdm_duck.io.columns import BASKET, ITEM, ColumnOptions, Layout, Names
from ppdm_duck.io.paths import Paths
from ppdm_duck.io.rules import read_rule_columns
from ppdm_duck.io.source import Source
from ppdm_duck.mining.evaluation import build_evaluation_step
from ppdm_duck.mining.measures import DEFAULT_CORRECTION, Correction, Measures
from ppdm_duck.mining.queries import DEFAULT_RANK_BY, EvaluationOptions, RecommendationOptions
from ppdm_duck.mining.recommendation import build_recommendation_step
from ppdm_duck.options import document_options

if TYPE_CHECKING:
    from ppdm_duck.surfaces.api.table_type import TableT


@document_options(ColumnOptions, EvaluationOptions, exclude=["keep"])
def evaluate(
    rules: Any,
    data: TableT | Paths,
    *,
    basket: Names | None = BASKET,
    item: Names = ITEM,
    layout: Layout | None = None,
    bins: Bins | None = None,
    taxonomy: Any = None,
    measures: Measures | None = None,
    correction: Correction = DEFAULT_CORRECTION,
) -> TableT:
    """Count and measure `rules` on `data`, which need not be the data they were mined from.

    Args:
        rules: A table or file with `antecedent` and `consequent`, such as a result of `rules`.
        data: A Polars, pandas or Arrow table, a DuckDB relation, or the path of files.
        **options

    Returns:
        Each rule in the order given, with the columns that `rules` returns, in the type of `data`.
        A measure that evaluates to 0/0 is null. `p_adjusted` corrects for the number of rules
        given, which is valid if they were selected on other data.

    Raises:
        OptionError: An option is invalid.
        DataError: A table cannot be read as the options describe it.
        SecretError: A rule is malformed.

    Example:
        >>> import ppdm_duck as ppdm
        >>> lines, columns = ppdm.demo_store(2000), {"basket": "order_id", "item": "sku"}
        >>> rules = ppdm.rules(lines, **columns, min_support=0.02, min_confidence=0.5)
        >>> ppdm.evaluate(rules, ppdm.demo_store(2000, seed=1), **columns).height == rules.height
        True
    """
    build_step = partial(build_evaluation_step, evaluation=EvaluationOptions(measures, correction))
    return cast(
        "TableT",
        _run_rule_query(
            data,
            ColumnOptions(basket, item, layout, bins=bins, taxonomy=taxonomy),
            rules,
            [],
            build_step,
        ),
    )


@document_options(ColumnOptions, RecommendationOptions, exclude=["keep"])
def recommend(
    baskets: TableT | Paths,
    rules: Any,
    *,
    basket: Names | None = BASKET,
    item: Names = ITEM,
    layout: Layout | None = None,
    bins: Bins | None = None,
    taxonomy: Any = None,
    k: int = RecommendationOptions.k,
    rank_by: Names = DEFAULT_RANK_BY,
) -> TableT:
    """Recommend up to `k` new items per basket, from the best rules whose antecedent it contains.

    Args:
        baskets: A Polars, pandas or Arrow table, a DuckDB relation, or the path of files.
        rules: A table or file with `antecedent`, `consequent` and the `rank_by` columns.
        **options

    Returns:
        `basket`, `rank` and `item`, then the `antecedent`, `consequent` and `rank_by` columns of
        the item's best rule, in the type of `baskets`. Ties are ordered by item.

    Raises:
        OptionError: An option is invalid.
        DataError: A table cannot be read as the options describe it.
        SecretError: A rule is malformed.

    Example:
        >>> import ppdm_duck as ppdm
        >>> lines, columns = ppdm.demo_store(2000), {"basket": "order_id", "item": "sku"}
        >>> rules = ppdm.rules(lines, **columns, min_support=0.02, min_confidence=0.5)
        >>> ppdm.recommend(lines, rules, **columns, k=1)["rank"].max()
        1
    """
    recommendation = RecommendationOptions(k, rank_by)
    build_step = partial(build_recommendation_step, recommendation=recommendation)
    columns = ColumnOptions(basket, item, layout, bins=bins, taxonomy=taxonomy)
    return cast(
        "TableT", _run_rule_query(baskets, columns, rules, recommendation.score_columns, build_step)
    )


def _run_rule_query(
    data: Any,
    columns: ColumnOptions,
    rules: Any,
    score_columns: list[str],
    build_step: Callable[[Baskets, Step], Step],
) -> Any:
    """Run `build_step` on the baskets and rules. Lazy rules are collected with lazy data."""
    rule_table = (
        rules if isinstance(rules, pl.LazyFrame) else read_rule_columns(rules, score_columns)
    )

    def match_rules(table: pl.DataFrame | pl.LazyFrame, source: Source) -> pl.DataFrame:
        step = create_frame_step(read_rule_columns(table, score_columns))
        with open_session("Matching rules") as session:
            return session.fetch_frame(build_step(read_source(source).baskets, step))

    empty_rules = pl.DataFrame(schema=rule_table.collect_schema())
    return run_query(
        data, columns, partial(match_rules, rule_table), partial(match_rules, empty_rules)
    )
