"""Count intervals in a blocked table, from every unknown false to every unknown true."""

from ppdm_duck.counting.baskets import Baskets
from ppdm_duck.counting.blocked import BlockedBaskets
from ppdm_duck.counting.patterns import PatternMatches, load_pattern_table
from ppdm_duck.engine.steps import Step, load_view, materialize_step, sort_rows
from ppdm_duck.mining.queries import ItemsetQuery, RuleQuery
from ppdm_duck.mining.steps import build_mining_step
from ppdm_duck.options import raise_option_errors
from ppdm_duck.validation import format_sql_decimal

_THRESHOLD_OPTIONS = ("min_support", "min_count")
_BOUND_COLUMNS = "count_low, count_high, support_low, support_high"


def build_support_intervals(baskets: Baskets, patterns: Step) -> Step:
    """Return the step that computes the result of `support` on a blocked table."""
    matches = PatternMatches(
        load_pattern_table(patterns, baskets, is_normalized=False), baskets.possible
    )
    rows = _add_interval_bounds(baskets, matches.supports)
    return sort_rows(rows, select=f"itemset, {_BOUND_COLUMNS}", by="position")


def build_interval_mining_step(baskets: Baskets, query: ItemsetQuery) -> Step:
    """Return the itemsets or rules whose upper bounds reach the thresholds."""
    raise_option_errors(
        f"{name}={getattr(query, name)!r} has no meaning for a blocked release."
        for name in query.advanced_options
    )
    if not isinstance(query, RuleQuery):
        return _add_interval_bounds(baskets, build_mining_step(baskets.possible, query))
    shared_options = {name: getattr(query, name) for name in (*_THRESHOLD_OPTIONS, "max_len")}
    all_rules_query = RuleQuery(
        **shared_options, min_len=query.min_len, max_consequent_len=query.max_consequent_len
    )
    return load_view(
        "mining/intervals/rules.duckdb",
        rules=build_mining_step(baskets.possible, all_rules_query),
        itemsets=materialize_step(
            build_interval_mining_step(baskets, ItemsetQuery(**shared_options))
        ),
        min_confidence=format_sql_decimal(query.min_confidence),
    )


def build_certain_mining_step(baskets: Baskets, query: ItemsetQuery) -> Step:
    """Return the itemsets or rules whose lower bounds reach the thresholds.

    Without unknowns, this is the ordinary mining result.
    """
    patterns = build_mining_step(baskets, query)
    if not (isinstance(baskets, BlockedBaskets) and isinstance(query, RuleQuery)):
        return patterns
    return load_view(
        "mining/intervals/certain_rules.duckdb",
        rules=baskets.add_uncertain_counts(patterns, "antecedent"),
        min_confidence=format_sql_decimal(query.min_confidence),
    )


def _add_interval_bounds(baskets: Baskets, itemsets: Step) -> Step:
    assert isinstance(baskets, BlockedBaskets)
    counted_itemsets = baskets.add_uncertain_counts(itemsets, "itemset")
    return load_view(
        "mining/intervals/itemsets.duckdb", itemsets=counted_itemsets, basket_count=baskets.count
    )
