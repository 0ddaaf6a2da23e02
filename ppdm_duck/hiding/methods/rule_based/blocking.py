"""Methods that replace cells with unknowns, and block as many decoys of the opposite value."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from ppdm_duck.hiding.edit_types import BLOCK
from ppdm_duck.hiding.methods.rule_based.driver import (
    declare_method,
    find_non_supporting,
    register_methods,
    select_shortest_supporting,
)
from ppdm_duck.hiding.methods.rule_based.side_effects import (
    compute_incidence,
    select_at_risk,
    select_candidates,
    sum_pattern_weights,
)
from ppdm_duck.hiding.methods.rule_based.state import HidingState, RuleTarget
from ppdm_duck.hiding.methods.rule_based.tid_lists import (
    FloatArray,
    IntArray,
    TidLists,
    select_smallest,
)


def apply_gih(state: HidingState, target: RuleTarget) -> None:
    """Block the itemset's most frequent item in short baskets."""
    table, victim = state.table, _find_most_frequent(state.table, target.items)
    _block_with_decoys(table, target, select_shortest_supporting(table, target), victim)


def apply_cr(state: HidingState, target: RuleTarget) -> None:
    """Block the consequent's most frequent item in short baskets."""
    table, victim = state.table, _find_most_frequent(state.table, target.consequent)
    _block_with_decoys(table, target, select_shortest_supporting(table, target), victim)


def apply_cr2(state: HidingState, target: RuleTarget) -> None:
    """Block the antecedent's missing items in the baskets that lack the fewest."""
    baskets, missing_counts = find_non_supporting(state, target)
    selected = select_smallest(baskets, target.count_insertions(state.table), missing_counts)
    _block_missing_items(state.table, target, selected)


def apply_mcr(state: HidingState, target: RuleTarget) -> None:
    """Block items of the consequent, in the cells with the least information loss."""
    table = state.table
    edit_count, supporting = target.count_deletions(table), table.find_supporting(target.items)
    baskets = select_candidates(supporting, edit_count, table.lengths[supporting])
    losses = np.array(
        [_compute_information_loss(state, baskets, item) for item in target.consequent]
    )
    selected = select_smallest(
        np.arange(len(baskets)), edit_count, losses.min(axis=0), table.lengths[baskets]
    )
    victim_indices = losses.argmin(axis=0)[selected]
    for index, victim in enumerate(target.consequent):
        _block_with_decoys(table, target, baskets[selected[victim_indices == index]], victim)


def apply_mcr2(state: HidingState, target: RuleTarget) -> None:
    """Block the antecedent's missing items, in the baskets with the least information loss."""
    table, edit_count = state.table, target.count_insertions(state.table)
    baskets, missing_counts = find_non_supporting(state, target)
    baskets = select_candidates(baskets, edit_count, missing_counts, table.lengths[baskets])
    losses = np.zeros(1)
    for item in target.antecedent:
        is_missing = ~table.contains_item(baskets, item, with_unknowns=True)
        losses = losses + is_missing * _compute_information_loss(state, baskets, item)
    selected = select_smallest(baskets, edit_count, losses, table.lengths[baskets])
    _block_missing_items(table, target, selected)


def apply_isl_block(state: HidingState, target: RuleTarget) -> None:
    """Block the antecedent's missing items in short baskets."""
    table, edit_count = state.table, target.count_insertions(state.table)
    baskets, missing_counts = find_non_supporting(state, target)
    selected = select_smallest(baskets, edit_count, table.lengths[baskets], missing_counts)
    _block_missing_items(table, target, selected)


def _find_most_frequent(table: TidLists, items: Sequence[int]) -> int:
    return max(items, key=lambda item: len(table.get_baskets(item)))


def _compute_information_loss(state: HidingState, baskets: IntArray, item: int) -> FloatArray:
    """Sum the weights of the itemsets that blocking `item` would make uncertain in each basket."""
    slack = pl.col("count") - state.min_count
    itemsets = select_at_risk(state.initial_itemsets, [item], slack, len(baskets))
    incidence = compute_incidence(state.table, itemsets["itemset"], baskets, assumed_items=[item])
    return sum_pattern_weights(itemsets, incidence)


def _block_missing_items(table: TidLists, target: RuleTarget, baskets: IntArray) -> None:
    for item in target.antecedent:
        is_missing = ~table.contains_item(baskets, item, with_unknowns=True)
        _block_with_decoys(table, target, baskets[is_missing], item)


def _block_with_decoys(table: TidLists, target: RuleTarget, baskets: IntArray, item: int) -> None:
    """Block `item` in `baskets`, and in as many similar baskets where it has the opposite value.

    `item` must be present in all of `baskets` or in none. A decoy can only widen an interval, so it
    never exposes a hidden rule.
    """
    if not len(baskets):
        return
    is_present = table.contains_item(baskets[:1], item)[0]
    if is_present:
        candidates = table.all_baskets[table.count_items([item], with_unknowns=True) == 0]
    else:
        candidates = table.get_baskets(item)
    table.block_item(baskets, item)
    # Count the rule's other items on which a candidate differs from the majority of `baskets`.
    mismatch_counts = np.zeros(len(candidates), np.int32)
    for other_item in set(target.items) - {item}:
        majority_value = table.contains_item(baskets, other_item, with_unknowns=True).mean() >= 0.5
        values = table.count_items([other_item], with_unknowns=True)[candidates]
        mismatch_counts += values != majority_value
    lengths, target_lengths = table.lengths[candidates] + is_present, table.lengths[baskets]
    ranks = _rank_within_lengths(lengths, mismatch_counts, target_lengths)
    distances = np.abs(lengths - np.median(target_lengths))
    decoys = select_smallest(candidates, len(baskets), mismatch_counts, ranks, distances)
    table.block_item(decoys, item)


def _rank_within_lengths(
    lengths: IntArray, mismatch_counts: IntArray, target_lengths: IntArray
) -> FloatArray:
    """Rank the candidates of equal length and mismatch count, relative to that length's frequency.

    The smallest results have the distribution of `target_lengths`, so no length reveals a decoy.
    """
    frequencies = np.bincount(target_lengths, minlength=lengths.max(initial=0) + 1)[lengths]
    strata = pl.DataFrame({"stratum": mismatch_counts.astype(np.int64) << 32 | lengths})
    ranks = strata.select(pl.int_range(1, pl.len() + 1).over("stratum")).to_series().to_numpy()
    relative_ranks = np.full(len(lengths), np.inf)
    np.divide(ranks, frequencies, out=relative_ranks, where=frequencies > 0)
    return relative_ranks


_SAYGIN, _HINTOGLU, _WANG = "Saygin et al. 2001", "Hintoglu et al. 2005", "Wang and Jafari 2005"

METHODS = register_methods(
    gih=declare_method(apply_gih, "blocking", _SAYGIN, BLOCK, secret_form=None),
    cr=declare_method(apply_cr, "blocking", _SAYGIN, BLOCK),
    cr2=declare_method(apply_cr2, "blocking", _SAYGIN, BLOCK, always_hides=False),
    mcr=declare_method(apply_mcr, "blocking", _HINTOGLU, BLOCK),
    mcr2=declare_method(apply_mcr2, "blocking", _HINTOGLU, BLOCK, always_hides=False),
    isl_block=declare_method(
        apply_isl_block, "blocking", _WANG, BLOCK, secret_form="item", always_hides=False
    ),
    dsr_block=declare_method(apply_cr, "blocking", _WANG, BLOCK, secret_form="item"),
)
