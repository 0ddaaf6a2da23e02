"""The target of each rule, the mutable state of a run, and the loops that reach every target."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from itertools import islice
from math import floor

import numpy as np
import polars as pl

from ppdm_duck.errors import RecountError
from ppdm_duck.hiding.methods.rule_based.tid_lists import TidLists
from ppdm_duck.mining.queries import ItemsetQuery, RuleQuery

# Hiding a short rule hides many long ones, so the rules are mined again after each batch.
_INITIAL_BATCH_SIZE = 128
# The length of the longest non-sensitive patterns whose side effects are evaluated.
_MAX_PATTERN_LENGTH = 4


@dataclass(frozen=True)
class RuleTarget:
    """A rule that must end under `min_count` or `min_confidence`. An itemset has no antecedent."""

    antecedent: tuple[int, ...]
    consequent: tuple[int, ...]
    min_count: int
    min_confidence: Fraction

    @property
    def items(self) -> tuple[int, ...]:
        """The sorted items of both sides."""
        return tuple(sorted(self.antecedent + self.consequent))

    def count_deletions(self, table: TidLists, victim: int | None = None) -> int:
        """Count the baskets that must lose `victim`, by default an item of the consequent.

        The result is 0 if the rule is hidden.
        """
        count, antecedent_count = self._count_supports(table)
        excess = count - self.min_confidence * antecedent_count
        if excess < 0 or count < self.min_count:
            return 0
        # A deletion from the antecedent lowers the confidence's numerator and denominator.
        gain = 1 - self.min_confidence if victim in self.antecedent else 1
        by_support = count - self.min_count + 1
        return min(by_support, floor(excess / gain) + 1) if gain else by_support

    def count_insertions(self, table: TidLists) -> int:
        """Count the additional baskets that must support the antecedent but not the rule."""
        count, antecedent_count = self._count_supports(table)
        return floor(count / self.min_confidence) + 1 - antecedent_count

    def _count_supports(self, table: TidLists) -> tuple[int, int]:
        count = len(table.find_supporting(self.items))
        return count, len(table.find_supporting(self.antecedent, with_unknowns=True))


@dataclass(frozen=True)
class HidingState:
    """The table being edited, the secrets' targets, and the recipient's mining thresholds."""

    table: TidLists
    targets: Sequence[RuleTarget]
    min_count: int
    min_confidence: Fraction
    rng: np.random.Generator

    def mine_non_sensitive_rules(self) -> pl.DataFrame:
        """Mine the current short rules that contain no secret, each with its `itemset`."""
        query = RuleQuery(
            min_count=self.min_count,
            min_confidence=self.min_confidence,
            max_len=_MAX_PATTERN_LENGTH,
            max_consequent_len=1,
        )
        itemset = pl.concat_list("antecedent", "consequent")
        return self._drop_sensitive(self.table.mine_patterns(query).with_columns(itemset=itemset))

    @cached_property
    def initial_rules(self) -> pl.DataFrame:
        """The short non-sensitive rules at first access, which precedes any edit."""
        return self.mine_non_sensitive_rules()

    @cached_property
    def initial_itemsets(self) -> pl.DataFrame:
        """The short non-sensitive itemsets at first access, which precedes any edit."""
        query = ItemsetQuery(min_count=self.min_count, max_len=_MAX_PATTERN_LENGTH)
        return self._drop_sensitive(self.table.mine_patterns(query))

    def _drop_sensitive(self, patterns: pl.DataFrame) -> pl.DataFrame:
        contains = pl.col("itemset").list.contains
        has_secret = (pl.all_horizontal(map(contains, target.items)) for target in self.targets)
        return patterns.filter(~pl.any_horizontal(has_secret))


# Edits the table until one rule is hidden, or as far as possible.
RuleHider = Callable[[HidingState, RuleTarget], None]


def hide_rules(state: HidingState, hide_rule: RuleHider) -> None:
    """Hide every target. Hiding one may expose another, so repeat until all are hidden.

    The loop terminates, since no method reverts an edit.
    """
    while exposed := [target for target in state.targets if target.count_deletions(state.table)]:
        _hide_targets(state, hide_rule, exposed)


def hide_predictions(state: HidingState, hide_rule: RuleHider) -> None:
    """Hide every rule whose consequent is the item of a target, shortest rules first."""
    targets_by_item = {target.consequent[0]: target for target in state.targets}
    query = RuleQuery(
        min_count=min(target.min_count for target in state.targets),
        min_confidence=min(target.min_confidence for target in state.targets),
        max_consequent_len=1,
        consequent=list(targets_by_item),
        missing="ignore",  # An item that is no longer frequent is left out of the mining.
    )
    batch_size = _INITIAL_BATCH_SIZE
    while True:
        rules = (
            state.table.mine_patterns(query)
            .select("antecedent", item=pl.col("consequent").list.first())
            .sort(pl.col("antecedent").list.len(), "item", "antecedent")
        )
        targets = (
            replace(targets_by_item[item], antecedent=tuple(antecedent))
            for antecedent, item in rules.iter_rows()
        )
        exposed = (target for target in targets if target.count_deletions(state.table))
        if not _hide_targets(state, hide_rule, islice(exposed, batch_size)):
            return
        batch_size *= 2


def _hide_targets(state: HidingState, hide_rule: RuleHider, targets: Iterable[RuleTarget]) -> bool:
    """Hide each of `targets` that is not hidden yet, and return whether there was one."""
    has_edited = False
    for target in targets:
        if target.count_deletions(state.table):
            hide_rule(state, target)
            has_edited = True
            if target.count_deletions(state.table):
                raise RecountError(
                    "Too few baskets lack a rule's consequent to bring it under min_confidence="
                    f"{float(state.min_confidence)}, so nothing was released. Lower margin, or use "
                    "a method that edits consequents."
                )
    return has_edited
