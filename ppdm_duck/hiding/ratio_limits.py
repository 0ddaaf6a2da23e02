"""Upper limits on lift and confidence, which apply at any support."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from ppdm_duck.counting.baskets import Baskets
from ppdm_duck.counting.groups import GroupSupportCounts
from ppdm_duck.counting.patterns import PatternMatches, Patterns
from ppdm_duck.engine.steps import (
    Step,
    add_assertions,
    create_empty_relation,
    load_materialized,
    load_view,
)
from ppdm_duck.errors import OptionError
from ppdm_duck.hiding.options import LiftBands
from ppdm_duck.validation import Proportion

# A secret's peers are the most similar non-sensitive itemsets, which define its typical lift.
MIN_PEER_COUNT, MAX_PEER_COUNT = 4, 30


@dataclass(frozen=True)
class RatioLimits:
    """Limits of the form: support of a secret <= ratio * product of its factors' supports.

    The factors of a rule's lift are its two sides, and the factor of its confidence is its
    antecedent. Each limit has a `limit_id`.
    """

    secrets: PatternMatches
    itemsets: Step  # the frequent itemsets, from which peers are selected
    max_lift: Proportion | Literal["typical"] | None
    max_confidence: Proportion | None
    has_threshold: bool
    earlier_bands: LiftBands

    @cached_property
    def ratios(self) -> Step:
        """The `ratio` and `factors` of each limit."""
        patterns, max_lift = self.secrets.patterns, self.max_lift
        no_bands = create_empty_relation(pattern="bigint", lower_lift="double", upper_lift="double")
        ratios = load_materialized(
            "hiding/constraints/ratio_limits.duckdb",
            patterns=patterns.rows,
            pattern_ids=patterns.ids,
            distinct_items=patterns.distinct_items,
            typical_bands=self.typical_bands if max_lift == "typical" else no_bands,
            max_lift=None if max_lift is None or max_lift == "typical" else float(max_lift),
            max_confidence=None if self.max_confidence is None else float(self.max_confidence),
        )
        if self.has_threshold:
            return ratios
        single_item_secrets = load_view(
            "hiding/checks/single_item_secrets", distinct_items=patterns.distinct_items
        )
        return add_assertions(ratios, OptionError, single_item_secrets)

    @cached_property
    def factors(self) -> Patterns:
        """The factors of all limits, as patterns."""
        return self.secrets.patterns.with_rows(
            load_materialized("hiding/constraints/ratio_factors.duckdb", ratios=self.ratios)
        )

    @cached_property
    def typical_bands(self) -> Step:
        """The interquartile range of each `pattern`'s peers: `lower_lift` and `upper_lift`."""
        secrets, baskets = self.secrets, self.secrets.baskets
        itemset_lines = load_view(
            "hiding/constraints/itemset_lines.duckdb", itemsets=self.itemsets, items=baskets.items
        )
        secrets_in_itemsets = PatternMatches(secrets.patterns, Baskets(itemset_lines))
        computed_bands = load_view(
            "hiding/constraints/typical_lift_bands.duckdb",
            itemsets=self.itemsets,
            sensitive_itemsets=secrets_in_itemsets.supporting_baskets,
            basket_count=baskets.count,
            distinct_items=secrets.patterns.distinct_items,
            item_variants=secrets.item_variants,
            matching_lines=secrets.matching_lines,
            max_peer_count=MAX_PEER_COUNT,
        )
        bands = load_materialized(
            "hiding/constraints/merge_lift_bands.duckdb",
            computed_bands=computed_bands,
            pattern_ids=secrets.patterns.ids,
            earlier_keys=list(self.earlier_bands),
            # The lifts are passed as text, since a decimal literal would round them.
            earlier_lower_lifts=[repr(lower) for lower, _ in self.earlier_bands.values()],
            earlier_upper_lifts=[repr(upper) for _, upper in self.earlier_bands.values()],
            max_peer_count=MAX_PEER_COUNT,
        )
        too_few_peers = load_view(
            "hiding/checks/too_few_peers", typical_bands=bands, min_peer_count=MIN_PEER_COUNT
        )
        return add_assertions(bands, OptionError, too_few_peers)

    def count_factors(self, group_counts: GroupSupportCounts) -> GroupSupportCounts:
        """Count the factors in the table and groups of `group_counts`."""
        return GroupSupportCounts(
            PatternMatches(self.factors, group_counts.matches.baskets), group_counts.memberships
        )

    def build_bounds(self, group_counts: GroupSupportCounts) -> Step:
        """Return the maximum count that each limit allows in each group."""
        return load_view(
            "hiding/constraints/ratio_bounds.duckdb",
            ratios=self.ratios,
            group_counts=group_counts.counts,
            group_sizes=group_counts.sizes,
            factors=self.factors.rows,
            factor_ids=self.factors.ids,
            factor_counts=self.count_factors(group_counts).counts,
        )
