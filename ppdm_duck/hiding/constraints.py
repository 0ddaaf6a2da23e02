"""Bind the hiding constraints to secrets, and compute the maximum count that each may have."""

from dataclasses import asdict, dataclass
from functools import cached_property

from ppdm_duck.counting.groups import GroupSupportCounts
from ppdm_duck.counting.patterns import PatternMatches
from ppdm_duck.engine.steps import Step, add_assertions, load_materialized, load_view, union_steps
from ppdm_duck.errors import OptionError
from ppdm_duck.hiding.options import HidingConstraints
from ppdm_duck.hiding.ratio_limits import RatioLimits
from ppdm_duck.hiding.rules import RulePatterns, build_prediction_bounds, build_rule_bounds
from ppdm_duck.mining.queries import RuleQuery
from ppdm_duck.mining.shortest import build_shortest_itemsets_step
from ppdm_duck.validation import format_sql_decimal


@dataclass(frozen=True)
class ConstraintPlan:
    """The constraints on particular secrets, as steps.

    A step of bounds has each `pattern`'s `count` in a group (`slice`), and the `highest` count that
    the limit on a `measure` allows.
    """

    constraints: HidingConstraints
    secrets: PatternMatches  # in the original table

    @cached_property
    def damage_threshold(self) -> Step:
        """The minimum original count (`threshold`) of an itemset that can be counted as lost."""
        return self.constraints.damage_threshold.build_threshold_step(self.secrets.baskets.count)

    @cached_property
    def itemsets(self) -> Step:
        """The encoded itemsets that reach `damage_threshold`; the shortest, if there are many."""
        return build_shortest_itemsets_step(self.secrets.baskets, self.damage_threshold)

    @cached_property
    def ratio_limits(self) -> RatioLimits | None:
        """The limits on lift and confidence, if there are any."""
        constraints = self.constraints
        if not constraints.has_ratio_limits:
            return None
        return RatioLimits(
            self.secrets,
            self.itemsets,
            constraints.max_lift,
            constraints.max_confidence,
            constraints.has_threshold,
            constraints.earlier_bands,
        )

    def build_bounds(self, group_counts: GroupSupportCounts) -> Step:
        """Return the bounds that an audit checks. `disclosure` applies if no other limit is set."""
        if self.constraints.hidden_by != "support":
            return self._build_confidence_bounds(group_counts)
        if not (self.constraints.has_threshold or self.ratio_limits):
            return self.build_disclosure_bounds(group_counts)
        bounds = [self.ratio_limits.build_bounds(group_counts)] if self.ratio_limits else []
        if self.constraints.has_threshold:
            bounds.append(
                load_view(
                    "hiding/constraints/support_bounds",
                    group_counts=group_counts.counts,
                    thresholds=self.constraints.build_threshold_step(group_counts.sizes),
                )
            )
        return union_steps(*bounds)

    def build_verification_bounds(self, group_counts: GroupSupportCounts) -> Step:
        """Return the bounds that the recount checks. `disclosure` overrides the threshold."""
        if self.constraints.disclosure is None:
            return self.build_bounds(group_counts)
        return self.build_disclosure_bounds(group_counts)

    def build_disclosure_bounds(self, group_counts: GroupSupportCounts) -> Step:
        """Return the bounds that `disclosure` sets."""
        fractions = list(map(format_sql_decimal, self.constraints.disclosure_fractions))
        pattern_ids = self.secrets.patterns.ids
        if self.constraints.has_disclosure_per_secret:
            length_mismatch = load_view(
                "hiding/checks/disclosure_length.duckdb",
                patterns=self.secrets.patterns.rows,
                fraction_count=len(fractions),
            )
            pattern_ids = add_assertions(pattern_ids, OptionError, length_mismatch)
        return load_view(
            "hiding/constraints/disclosure_bounds",
            pattern_fractions=load_view(
                "hiding/constraints/disclosure_fractions.duckdb",
                pattern_ids=pattern_ids,
                disclosure_fractions=fractions,
            ),
            original_counts=self.secrets.counts,
            released_counts=group_counts.matches.counts,
        )

    def _build_confidence_bounds(self, group_counts: GroupSupportCounts) -> Step:
        threshold = self.constraints.damage_threshold
        min_confidence = self.constraints.min_confidence or 0
        if not self.constraints.predicted:
            return build_rule_bounds(group_counts, threshold, min_confidence)
        query = RuleQuery(**asdict(threshold), min_confidence=min_confidence, max_consequent_len=1)
        return build_prediction_bounds(group_counts, query)


def bind_constraints(constraints: HidingConstraints, secrets: PatternMatches) -> ConstraintPlan:
    """Bind `constraints` to `secrets`, and add the pairs that `block_inference` requires."""
    if constraints.block_inference:
        pairs = PatternMatches(secrets.patterns.inner_pairs, secrets.baskets)
        extended_rows = load_materialized(
            "hiding/constraints/add_inference_pairs.duckdb",
            patterns=secrets.patterns.rows,
            pattern_ids=secrets.patterns.ids,
            pair_supports=pairs.supports,
            pair_ids=pairs.patterns.ids,
        )
        secrets = PatternMatches(secrets.patterns.with_rows(extended_rows), secrets.baskets)
    if constraints.hidden_by != "support":
        secrets = PatternMatches(RulePatterns.from_patterns(secrets.patterns), secrets.baskets)
    return ConstraintPlan(constraints, secrets)
