"""Methods that lower a rule's confidence by deleting or inserting items."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from ppdm_duck.hiding.edit_types import INSERT
from ppdm_duck.hiding.methods.rule_based.driver import (
    declare_method,
    find_non_supporting,
    register_methods,
    select_shortest_supporting,
)
from ppdm_duck.hiding.methods.rule_based.side_effects import (
    build_rule_slack,
    compute_incidence,
    select_at_risk,
    select_candidates,
    sum_pattern_weights,
)
from ppdm_duck.hiding.methods.rule_based.state import HidingState, RuleTarget
from ppdm_duck.hiding.methods.rule_based.tid_lists import (
    BoolArray,
    IntArray,
    TidLists,
    select_smallest,
)

# If a rule needs more deletions than this, `pda` makes several per evaluation of side effects.
_MAX_PDA_BATCHES = 1_000


def apply_algo1a(state: HidingState, target: RuleTarget) -> None:
    """Complete the antecedent in the baskets that lack the fewest of its items."""
    baskets, missing_counts = find_non_supporting(state, target)
    _complete_antecedent(state, target, baskets, missing_counts, state.table.lengths[baskets])


def apply_algo1b(state: HidingState, target: RuleTarget) -> None:
    """Delete the first item of the consequent's most frequent subset from short baskets."""
    victim = _sort_subsets_by_support(state.table, target.consequent)[-1][0]
    state.table.delete_item(select_shortest_supporting(state.table, target), victim)


def apply_algo2a(state: HidingState, target: RuleTarget) -> None:
    """Delete the first item of the rule's least frequent subset from short baskets."""
    victim = _sort_subsets_by_support(state.table, target.items)[0][0]
    state.table.delete_item(select_shortest_supporting(state.table, target, victim), victim)


def apply_pda(state: HidingState, target: RuleTarget) -> None:
    """Repeatedly make the deletion from the consequent that loses the fewest other rules."""
    table, victims = state.table, target.consequent
    edit_count, supporting = target.count_deletions(table), table.find_supporting(target.items)
    baskets = select_candidates(supporting, edit_count, table.lengths[supporting])
    slack = build_rule_slack(state.min_count, state.min_confidence)
    rules = select_at_risk(state.mine_non_sensitive_rules(), victims, slack, len(baskets))

    def find_affected(column: str) -> BoolArray:
        """Return whether a deletion lowers the support of `column`, by victim, rule and basket."""
        incidence, contains = (
            compute_incidence(table, rules[column], baskets),
            rules[column].list.contains,
        )
        return np.array([incidence & contains(item).to_numpy()[:, None] for item in victims])

    lowers_count, lowers_antecedent = find_affected("itemset"), find_affected("antecedent")
    counts = rules["count"].to_numpy(writable=True)
    antecedent_counts = rules["antecedent_count"].to_numpy(writable=True)
    min_confidence = float(state.min_confidence) * (1 - 1e-12)

    def is_minable(count_decrease: int, antecedent_decrease: int) -> BoolArray:
        required_counts = min_confidence * (antecedent_counts - antecedent_decrease)
        return np.asarray(counts - count_decrease >= required_counts.clip(state.min_count))

    victim_indices = np.full(len(baskets), -1)  # -1 while a basket is unedited
    lengths = table.lengths[baskets]
    for batch in np.array_split(np.arange(edit_count), min(edit_count, _MAX_PDA_BATCHES)):
        is_intact = is_minable(0, 0)
        # The rules that one more deletion from their consequent, or their antecedent, would lose.
        by_consequent, by_antecedent = is_intact & ~is_minable(1, 0), is_intact & ~is_minable(1, 1)
        losses = (lowers_count[:, by_consequent] & ~lowers_antecedent[:, by_consequent]).sum(axis=1)
        losses += (lowers_count[:, by_antecedent] & lowers_antecedent[:, by_antecedent]).sum(axis=1)
        selected = select_smallest(
            np.arange(len(baskets)), len(batch), victim_indices >= 0, losses.min(axis=0), lengths
        )
        victim_indices[selected] = losses.argmin(axis=0)[selected]
        counts -= lowers_count[victim_indices[selected], :, selected].sum(axis=0)
        antecedent_counts -= lowers_antecedent[victim_indices[selected], :, selected].sum(axis=0)
    for index, victim in enumerate(victims):
        table.delete_item(baskets[victim_indices == index], victim)


def apply_wsda(state: HidingState, target: RuleTarget) -> None:
    """Delete a random item of the consequent where the affected rules have the least weight."""
    table, edit_count = state.table, target.count_deletions(state.table)
    victim = int(state.rng.choice(target.consequent))
    supporting = table.find_supporting(target.items)
    baskets = select_candidates(supporting, edit_count, table.lengths[supporting])
    slack = build_rule_slack(state.min_count, state.min_confidence)
    rules = select_at_risk(state.initial_rules, [victim], slack, len(baskets))
    weights = sum_pattern_weights(rules, compute_incidence(table, rules["itemset"], baskets))
    table.delete_item(select_smallest(baskets, edit_count, weights, table.lengths[baskets]), victim)


def apply_isl(state: HidingState, target: RuleTarget) -> None:
    """Increase the support of the left side: complete it in short baskets that lack the item."""
    baskets, missing_counts = find_non_supporting(state, target)
    _complete_antecedent(state, target, baskets, state.table.lengths[baskets], missing_counts)


def apply_dsr(state: HidingState, target: RuleTarget) -> None:
    """Decrease the support of the right side: delete the item from short baskets."""
    state.table.delete_item(select_shortest_supporting(state.table, target), *target.consequent)


def _sort_subsets_by_support(table: TidLists, items: Sequence[int]) -> list[tuple[int, ...]]:
    """Return the subsets that lack one item, least frequent first. One item is its own subset."""
    subsets = combinations(items, max(len(items) - 1, 1))
    return sorted(subsets, key=lambda subset: len(table.find_supporting(subset)))


def _complete_antecedent(
    state: HidingState, target: RuleTarget, baskets: IntArray, *keys: IntArray
) -> None:
    """Insert the antecedent by ascending `keys`, last where it would complete another secret."""
    table, antecedent = state.table, set(target.antecedent)
    completes_secret = np.zeros(table.basket_count, np.bool_)
    for other in state.targets:
        if other != target and antecedent.intersection(other.items):
            after = table.find_supporting(set(other.items) - antecedent)
            before = table.find_supporting(other.items)
            completes_secret[np.setdiff1d(after, before, assume_unique=True)] = True
    edit_count = target.count_insertions(table)
    selected = select_smallest(baskets, edit_count, completes_secret[baskets], *keys)
    for item in target.antecedent:
        table.insert_item(selected[~table.contains_item(selected, item)], item)


_DASSENI, _PONTIKAKIS = "Dasseni et al. 2001", "Pontikakis et al. 2004"
_WANG = "Wang and Jafari 2005"

METHODS = register_methods(
    algo1a=declare_method(apply_algo1a, "confidence", _DASSENI, INSERT, always_hides=False),
    algo1b=declare_method(apply_algo1b, "confidence", _DASSENI),
    algo2a=declare_method(apply_algo2a, "confidence", _DASSENI),
    pda=declare_method(apply_pda, "confidence", _PONTIKAKIS),
    wsda=declare_method(apply_wsda, "confidence", _PONTIKAKIS),
    isl=declare_method(
        apply_isl, "prediction", _WANG, INSERT, secret_form="item", always_hides=False
    ),
    dsr=declare_method(apply_dsr, "prediction", _WANG, secret_form="item"),
)
