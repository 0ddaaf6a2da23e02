"""Exposure: the rank of each secret among the itemsets that a recipient mines from the release."""

from ppdm_duck.auditing.recipient import mine_searches
from ppdm_duck.counting.groups import BasketGroups, GroupSupportCounts
from ppdm_duck.counting.patterns import PatternMatches
from ppdm_duck.engine.steps import (
    Step,
    load_materialized,
    load_view,
    materialize_step,
    sort_rows,
    union_steps,
)
from ppdm_duck.hiding.options import HidingConstraints

# The recipient mines from threshold / THRESHOLD_DIVISOR, with a floor of MIN_SEARCH_COUNT baskets.
THRESHOLD_DIVISOR = 5
MIN_SEARCH_COUNT = 3
# Limits per secret length: the itemsets of one search, the groups, and the itemsets of all groups.
MAX_ITEMSETS = 500_000
MAX_GROUPS = 100
MAX_GROUP_ITEMSETS = 2_000_000


def plan_exposure(
    secrets: PatternMatches, groups: BasketGroups, constraints: HidingConstraints
) -> Step:
    """Count, for each secret and probe, the non-sensitive itemsets that rank at least as high."""
    patterns = secrets.patterns
    item_codes = load_materialized(
        "auditing/exposure/item_codes", item_variants=secrets.item_variants
    )
    basket_codes = load_materialized(
        "auditing/exposure/basket_codes.duckdb", lines=secrets.baskets.lines, item_codes=item_codes
    )
    long_baskets = load_view(
        "auditing/exposure/long_baskets.duckdb",
        basket_codes=basket_codes,
        min_group_count=int(groups.options.min_group_count),
    )
    group_counts = GroupSupportCounts(
        secrets, materialize_step(union_steps(groups.memberships, long_baskets))
    )
    group_thresholds = constraints.damage_threshold.build_threshold_step(group_counts.sizes)
    secret_lengths = load_materialized(
        "auditing/exposure/secret_lengths", distinct_items=patterns.distinct_items
    )
    searches = load_materialized(
        "auditing/exposure/searches.duckdb",
        group_thresholds=group_thresholds,
        group_counts=group_counts.counts,
        secret_lengths=secret_lengths,
        threshold_divisor=THRESHOLD_DIVISOR,
        min_search_count=MIN_SEARCH_COUNT,
        max_itemsets=MAX_ITEMSETS,
        max_groups=MAX_GROUPS,
        max_group_itemsets=MAX_GROUP_ITEMSETS,
    )
    searched_baskets = load_view(
        "auditing/exposure/searched_baskets.duckdb",
        basket_codes=basket_codes,
        memberships=group_counts.memberships,
        searches=searches,
    )
    search_results = load_materialized(
        "auditing/exposure/search_results.duckdb",
        mine_searches=mine_searches,
        searched_baskets=searched_baskets,
        searches=searches,
    )
    contained_secrets = load_materialized(
        "auditing/exposure/contained_secrets.duckdb",
        search_results=search_results,
        distinct_items=patterns.distinct_items,
        item_codes=item_codes,
        secret_lengths=secret_lengths,
    )
    secret_ranks = load_materialized(
        "auditing/exposure/secret_ranks.duckdb",
        search_results=search_results,
        contained_secrets=contained_secrets,
        secret_lengths=secret_lengths,
        searches=searches,
        group_thresholds=group_thresholds,
        has_threshold=constraints.has_threshold,
    )
    probes = load_view(
        "auditing/exposure/probes.duckdb",
        secret_ranks=secret_ranks,
        patterns=patterns.rows,
        pattern_ids=patterns.ids,
    )
    return sort_rows(
        probes, select="* exclude (position, probe_number)", by="position, probe_number"
    )
