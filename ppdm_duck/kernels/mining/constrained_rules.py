"""Generate the rules of selected itemsets of any length, under constraints.

`rules` is the fast path for all rules of all frequent itemsets. Here, the counts of subsets come
from a hash table if one contains them, and otherwise from the baskets. Each rule is recorded as the
header `itemset, antecedent_count, consequent_count, consequent_length` followed by the positions of
the consequent's items in the itemset.
"""

from typing import NamedTuple

import numpy as np

from ppdm_duck.kernels.compiler import is_cancelled, kernel, subroutine
from ppdm_duck.kernels.mining.hash_table import ItemsetHashTable, find_slot
from ppdm_duck.kernels.mining.itemsets import Itemsets
from ppdm_duck.kernels.mining.result_limit import ITEMS_PER_SIZE_UNIT, search_within_limit
from ppdm_duck.kernels.mining.rules import Rules, allocate_rules
from ppdm_duck.kernels.mining.stack import double_capacity
from ppdm_duck.kernels.mining.support_counter import (
    ScratchBuffers,
    SupportCounter,
    allocate_scratch,
    count_support,
)
from ppdm_duck.kernels.ragged import BoolArray, Int32Array, Int64Array, LabelArray
from ppdm_duck.kernels.threads import StopFlag, map_in_threads, split_range

_HEADER_LENGTH = 4
_MIN_SPAN_LENGTH = 1000
_MAX_FREE_ITEMS = 26  # This many items have more subsets than any result limit allows.
_PRODUCTIVE, _REDUNDANT, _TOO_LONG = range(3)


class RuleConstraints(NamedTuple):
    """The conditions that a rule must satisfy. Arrays are indexed by item code."""

    confidence_numerator: int
    """The minimum confidence is a fraction whose terms must both fit in 32 bits."""
    confidence_denominator: int
    min_lift: float
    antecedent_lengths: tuple[int, int]
    """The minimum and maximum length, inclusive, as is `consequent_lengths`."""
    consequent_lengths: tuple[int, int]
    drops_redundant: bool
    may_be_antecedent: BoolArray
    may_be_consequent: BoolArray
    basket_counts: Int64Array
    """The number of baskets in the item's group."""


def generate_constrained_rules(
    itemsets: Itemsets,
    counter: ItemsetHashTable | SupportCounter,
    constraints: RuleConstraints,
    labels: LabelArray,
    limit: int,
) -> tuple[Rules, Int64Array]:
    """Generate the rules of `itemsets` that satisfy `constraints`.

    Args:
        itemsets: The itemsets to split into an antecedent and a consequent.
        counter: The source of the support counts of their subsets.
        constraints: The conditions on each rule.
        labels: The value to output for each item code.
        limit: The maximum total size. Confident rules count even if a later check drops them.

    Returns:
        The rules, and the index of each rule's itemset.

    Raises:
        ResultLimitError: The rules exceed `limit`.
    """

    def search_span(
        span: tuple[int, int], remaining_limit: int, stop_flag: StopFlag
    ) -> tuple[tuple[Int32Array, Int64Array], int]:
        sizes = np.zeros(3, np.int64)  # rules, antecedent items and consequent items
        if isinstance(counter, ItemsetHashTable):
            records, size = _search_consequents(
                itemsets, *span, counter, None, None, constraints, remaining_limit, sizes, stop_flag
            )
        else:
            scratch = allocate_scratch(counter)
            records, size = _search_consequents(
                itemsets,
                *span,
                None,
                counter,
                scratch,
                constraints,
                remaining_limit,
                sizes,
                stop_flag,
            )
        return (records, sizes), size

    tasks = split_range(itemsets.items.size, min_length=_MIN_SPAN_LENGTH, spans_per_thread=8)
    parts = search_within_limit(search_span, tasks, limit, "Finding rules")
    cursors = np.cumsum([np.zeros(3, np.int64), *(sizes for _, sizes in parts)], axis=0)
    rules = allocate_rules(labels, *cursors[-1].tolist())
    itemset_indices = np.empty(cursors[-1, 0], np.int64)
    map_in_threads(
        lambda n: _write_rules(itemsets, parts[n][0], labels, cursors[n], rules, itemset_indices),
        range(len(parts)),
        "Listing rules",
    )
    return rules, itemset_indices


@kernel
def _search_consequents(
    itemsets: Itemsets,
    start: int,
    end: int,
    table: ItemsetHashTable | None,
    support_counter: SupportCounter | None,
    scratch: ScratchBuffers | None,
    constraints: RuleConstraints,
    limit: int,
    sizes: Int64Array,
    stop_flag: StopFlag,
) -> tuple[Int32Array, int]:
    """Grow each consequent depth first while the rule is confident. Return the records and size.

    A consequent starts with the forced items, which may not be in an antecedent. Items that may be
    on either side are free, and `choices` is the stack of those in the consequent.
    """
    (offsets, codes), capacity = itemsets.items, len(constraints.basket_counts) + _HEADER_LENGTH
    records, record_end, used_size = np.empty(capacity + 1024, np.int32), 0, 0
    free_indices, choices = np.empty(capacity, np.int64), np.empty(capacity, np.int64)
    antecedent = np.empty(capacity, np.int32)
    consequent = np.empty(capacity, np.int32)
    subset = np.empty(capacity, np.int32)
    in_consequent = np.empty(capacity, np.bool_)
    for itemset in range(start, end):
        item_start, length = offsets[itemset], offsets[itemset + 1] - offsets[itemset]
        count = itemsets.counts[itemset]
        basket_count = constraints.basket_counts[codes[item_start]]
        min_size = max(
            constraints.consequent_lengths[0], length - constraints.antecedent_lengths[1]
        )
        max_size = min(
            constraints.consequent_lengths[1], length - constraints.antecedent_lengths[0]
        )
        forced_count = free_count = depth = choice = 0
        for index in range(length):
            code = codes[item_start + index]
            in_consequent[index] = not constraints.may_be_antecedent[code]
            free_indices[free_count] = index
            forced_count += in_consequent[index]
            free_count += constraints.may_be_consequent[code] and not in_consequent[index]
        while max(min_size, forced_count) <= max_size:
            if used_size > limit or is_cancelled(stop_flag):
                return records[:0], used_size
            size, can_grow = forced_count + depth, True
            if size:
                _split_items(
                    codes[item_start : item_start + length], in_consequent, antecedent, consequent
                )
                antecedent_count = _get_support(
                    table, support_counter, scratch, antecedent, length - size
                )
                can_grow = (
                    count * constraints.confidence_denominator
                    >= antecedent_count * constraints.confidence_numerator
                )
                can_grow &= (
                    basket_count / antecedent_count >= constraints.min_lift
                )  # an upper bound on the lift
            if can_grow and size >= min_size:
                used_size += (
                    1
                    + length // ITEMS_PER_SIZE_UNIT
                    + limit * (size - max(min_size, forced_count) > _MAX_FREE_ITEMS)
                )
                consequent_count = _get_support(table, support_counter, scratch, consequent, size)
                is_kept = (
                    count * basket_count / (antecedent_count * consequent_count)
                    >= constraints.min_lift
                )
                if is_kept and constraints.drops_redundant:
                    rule = (antecedent[: length - size], consequent[:size], count, antecedent_count)
                    status = _check_redundancy(table, support_counter, scratch, rule, subset)
                    is_kept = status == _PRODUCTIVE
                    used_size = used_size + limit * (status == _TOO_LONG)
                if is_kept:
                    if record_end + _HEADER_LENGTH + length >= len(records):
                        records = double_capacity(records)
                    records[record_end], records[record_end + 1] = itemset, antecedent_count
                    records[record_end + 2], records[record_end + 3] = consequent_count, size
                    record_end += _HEADER_LENGTH
                    for index in range(length):
                        records[np.uint64(record_end)] = index
                        record_end += in_consequent[index]
                    sizes[0], sizes[1] = sizes[0] + 1, sizes[1] + length - size
                    sizes[2] += size
            # Backtrack until a free item can be added, with enough after it to reach `min_size`.
            choice = choice if can_grow and size < max_size else free_count
            while depth >= 0 and free_count - choice < max(min_size - forced_count - depth, 1):
                depth -= 1
                if depth >= 0:
                    in_consequent[free_indices[choices[depth]]] = False
                    choice = choices[depth] + 1
            if depth < 0:
                break
            in_consequent[free_indices[choice]], choices[depth] = True, choice
            depth, choice = depth + 1, choice + 1
    return records[:record_end], used_size


@subroutine
def _get_support(
    table: ItemsetHashTable | None,
    support_counter: SupportCounter | None,
    scratch: ScratchBuffers | None,
    items: Int32Array,
    length: int,
) -> int:
    """Return the count of `items[:length]`. Numba compiles only the branch that is not None."""
    count = 0
    if table is not None:
        key = 0
        for position in range(length):
            key += table.item_hashes[np.uint32(items[position])]
        count = table.slots[find_slot(table.slots, key), 1]
    if support_counter is not None:
        count = count_support(support_counter, scratch, items, length)  # type: ignore[arg-type]
    return count


@subroutine
def _split_items(
    items: Int32Array, in_consequent: BoolArray, antecedent: Int32Array, consequent: Int32Array
) -> None:
    """Copy each item to `antecedent` or `consequent`, without branches."""
    consequent_length = 0
    for index in range(len(items)):
        antecedent[np.uint64(index - consequent_length)] = consequent[
            np.uint64(consequent_length)
        ] = items[index]
        consequent_length += in_consequent[index]


@subroutine
def _check_redundancy(
    table: ItemsetHashTable | None,
    support_counter: SupportCounter | None,
    scratch: ScratchBuffers | None,
    rule: tuple[Int32Array, Int32Array, int, int],
    subset: Int32Array,
) -> int:
    """Return `_REDUNDANT` if a proper subset of the antecedent is at least as confident.

    A negative `trial` drops the item at that index, which nearly always decides the result. A
    positive one is a bit mask of the antecedent. Returns `_TOO_LONG` if there are too many masks.
    """
    antecedent, consequent, count, antecedent_count = rule
    if len(antecedent) == 1:
        return _PRODUCTIVE
    mask_count = (1 << min(len(antecedent), _MAX_FREE_ITEMS)) - 1 if len(antecedent) > 2 else 0
    for trial in range(-len(antecedent), mask_count):
        if trial == 0:
            if len(antecedent) > _MAX_FREE_ITEMS:
                return _TOO_LONG
            continue
        subset_length = 0
        for index in range(len(antecedent)):
            subset[np.uint64(subset_length)] = antecedent[index]
            subset_length += (
                int(index != len(antecedent) + trial) if trial < 0 else trial >> index & 1
            )
        subset_count = _get_support(table, support_counter, scratch, subset, subset_length)
        for index in range(len(consequent)):
            subset[np.uint64(subset_length + index)] = consequent[index]
        joint_count = _get_support(
            table, support_counter, scratch, subset, subset_length + len(consequent)
        )
        if joint_count * antecedent_count >= count * subset_count:
            return _REDUNDANT
    return _PRODUCTIVE


@kernel
def _write_rules(
    itemsets: Itemsets,
    records: Int32Array,
    labels: LabelArray,
    cursors: Int64Array,
    out: Rules,
    itemset_indices: Int64Array,
) -> None:
    """Decode `records` into `out`, starting at the offsets in `cursors`."""
    offsets, codes = itemsets.items
    cursor, rule, antecedent_end, consequent_end = 0, cursors[0], cursors[1], cursors[2]
    while cursor < len(records):
        itemset, end = records[cursor], cursor + _HEADER_LENGTH + records[cursor + 3]
        itemset_indices[rule], out.counts[rule] = itemset, itemsets.counts[itemset]
        out.antecedent_counts[rule] = records[cursor + 1]
        out.consequent_counts[rule] = records[cursor + 2]
        cursor += _HEADER_LENGTH
        for index in range(offsets[itemset + 1] - offsets[itemset]):
            label = labels[np.uint32(codes[offsets[itemset] + index])]
            if cursor < end and records[cursor] == index:
                out.consequents.values[np.uint64(consequent_end)] = label
                consequent_end, cursor = consequent_end + 1, cursor + 1
            else:
                out.antecedents.values[np.uint64(antecedent_end)] = label
                antecedent_end += 1
        rule += 1
        out.antecedents.offsets[rule] = antecedent_end
        out.consequents.offsets[rule] = consequent_end
