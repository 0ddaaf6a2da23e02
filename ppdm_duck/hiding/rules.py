"""Secrets as rules, which are hidden when their count or their confidence is under its limit."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from ppdm_duck.counting.groups import GroupSupportCounts
from ppdm_duck.counting.patterns import PatternMatches, Patterns
from ppdm_duck.counting.threshold import Threshold
from ppdm_duck.engine.steps import Sql, Step, add_assertions, load_materialized, load_view
from ppdm_duck.errors import OptionError, SecretError
from ppdm_duck.hiding.encoding import build_canonical_codes, encode_lines
from ppdm_duck.mining.intervals import build_certain_mining_step
from ppdm_duck.mining.queries import RuleQuery
from ppdm_duck.validation import Proportion, format_sql_decimal

SecretForm = Literal["rule", "item"]

_WRONG_FORM_MESSAGES = {
    "rule": "This method hides rules, but a secret is an itemset or has no consequent of its own. "
    "Give each secret as a rule, or hide by support.",
    "item": "To hide every rule that predicts an item, give each secret as that one item alone.",
}


@dataclass(frozen=True)
class RulePatterns(Patterns):
    """Patterns in which a rule and its reverse have different ids."""

    @staticmethod
    def from_patterns(patterns: Patterns) -> RulePatterns:
        """Return `patterns` as rules. An itemset has no antecedent and no consequent."""
        if isinstance(patterns, RulePatterns):
            return patterns
        return RulePatterns(patterns.rows, patterns.is_normalized, patterns.item_type_source)

    def with_rows(self, rows: Step) -> Patterns:
        """Return plain patterns that are matched in the same way."""
        return Patterns(rows, self.is_normalized, self.item_type_source)

    @cached_property
    def antecedents(self) -> Patterns:
        """The antecedent at each `position` that has one."""
        return self._select_side("antecedent")

    @cached_property
    def consequents(self) -> Patterns:
        """The consequent at each `position` that has one."""
        return self._select_side("consequent")

    @cached_property
    def ids(self) -> Step:
        """The id (`pattern`) of the rule at each `position`."""
        tagged_items = load_view("hiding/rules/tagged_items", **self.item_inputs)
        return load_materialized("counting/pattern_ids", normalized_items=tagged_items)

    @property
    def item_inputs(self) -> dict[str, Step]:
        """The normalized items of the rules and of their antecedents, by placeholder."""
        return {
            "normalized_items": self.normalized_items,
            "antecedent_items": self.antecedents.normalized_items,
        }

    def require_form(self, rows: Step, secret_form: SecretForm) -> Step:
        """Return `rows`, with an assertion that every secret has `secret_form`."""
        problems = load_view(
            "hiding/checks/wrong_secret_form.duckdb",
            **self.item_inputs,
            secret_form=secret_form,
            message=_WRONG_FORM_MESSAGES[secret_form],
        )
        return add_assertions(rows, SecretError, problems)

    def _select_side(self, side: str) -> Patterns:
        return self.with_rows(
            load_view("hiding/rules/rule_side.duckdb", patterns=self.rows, side=Sql(side))
        )


def build_rule_bounds(
    group_counts: GroupSupportCounts, threshold: Threshold, min_confidence: Proportion
) -> Step:
    """Return each secret's maximum count per group. Unknowns count toward antecedents only."""
    rules = RulePatterns.from_patterns(group_counts.matches.patterns)
    antecedents = PatternMatches(rules.antecedents, group_counts.matches.baskets.possible)
    return load_view(
        "hiding/rules/rule_bounds.duckdb",
        group_counts=group_counts.counts,
        thresholds=threshold.build_threshold_step(group_counts.sizes),
        pattern_ids=rules.ids,
        antecedent_ids=rules.antecedents.ids,
        antecedent_counts=GroupSupportCounts(antecedents, group_counts.memberships).counts,
        min_confidence=format_sql_decimal(min_confidence),
    )


def build_prediction_bounds(group_counts: GroupSupportCounts, query: RuleQuery) -> Step:
    """Return bounds that a secret item exceeds if any rule that satisfies `query` predicts it."""
    rules = RulePatterns.from_patterns(group_counts.matches.patterns)
    baskets = group_counts.matches.baskets
    matches = PatternMatches(rules, baskets.possible)
    canonical_codes = build_canonical_codes(matches)
    encoded = baskets.map_lines(lambda lines: encode_lines(lines, matches, canonical_codes))
    bounds = load_view(
        "hiding/rules/prediction_bounds.duckdb",
        rules=build_certain_mining_step(encoded, query),
        canonical_codes=canonical_codes,
        distinct_items=rules.distinct_items,
        threshold=query.build_threshold_step(baskets.count),
    )
    return require_no_groups(rules.require_form(bounds, "item"), group_counts)


def require_no_groups(rows: Step, group_counts: GroupSupportCounts) -> Step:
    """Return `rows`, with an assertion that the table has no groups."""
    problems = load_view("hiding/checks/unsupported_groups", memberships=group_counts.memberships)
    return add_assertions(rows, OptionError, problems)
