"""Generate association rules from all frequent itemsets (Agrawal and Srikant 1994)."""

from fractions import Fraction
from typing import NamedTuple

import numpy as np

from ppdm_duck.kernels.compiler import count_bits, find_lowest_bit, is_cancelled, kernel, subroutine
from ppdm_duck.kernels.mining.eclat import MAX_ITEMSET_LENGTH
from ppdm_duck.kernels.mining.hash_table import ItemsetHashTable, build_hash_table, find_slot
from ppdm_duck.kernels.mining.itemsets import Itemsets
from ppdm_duck.kernels.mining.result_limit import ResultLimitError
from ppdm_duck.kernels.ragged import Int64Array, LabelArray, RaggedArray
from ppdm_duck.kernels.threads import StopFlag, create_stop_flag, map_in_threads, split_range

_MIN_SPAN_LENGTH = 4000


class Rules(NamedTuple):
    """Rules, with the support counts of their itemsets, antecedents and consequents."""

    antecedents: RaggedArray
    consequents: RaggedArray
    counts: Int64Array
    antecedent_counts: Int64Array
    consequent_counts: Int64Array


class _RuleParameters(NamedTuple):
    confidence_numerator: int
    confidence_denominator: int
    min_len: int
    max_consequent_len: int
    limit: int


def generate_rules(
    itemsets: Itemsets,
    labels: LabelArray,
    min_confidence: Fraction,
    min_len: int,
    max_consequent_len: int | None,
    limit: int,
) -> Rules:
    """Generate the rules that reach `min_confidence`, in one pass to count and one to write.

    Args:
        itemsets: All frequent itemsets, so that every subset of one is also listed.
        labels: The value to output for each item code.
        min_confidence: Its numerator and denominator must fit in 32 bits.
        min_len: The minimum number of items in a rule.
        max_consequent_len: The maximum consequent length, or None for no maximum.
        limit: The maximum number of rules.

    Raises:
        ResultLimitError: There are more than `limit` rules.
    """
    table, stop_flag = build_hash_table(itemsets, len(labels)), create_stop_flag()
    chunks = split_range(itemsets.items.size, min_length=_MIN_SPAN_LENGTH, spans_per_thread=8)
    length_limit = min(max_consequent_len or MAX_ITEMSET_LENGTH, MAX_ITEMSET_LENGTH)
    parameters = _RuleParameters(
        *min_confidence.as_integer_ratio(), min(min_len, MAX_ITEMSET_LENGTH), length_limit, limit
    )
    # Rows of (rules, antecedent items, consequent items): sizes by chunk, then their prefix sums.
    cursors = np.zeros((len(chunks) + 1, 3), np.int64)

    def measure_chunk(n: int) -> None:
        _enumerate_rules(
            itemsets, *chunks[n], table, parameters, labels, empty_rules, cursors[n + 1], stop_flag
        )
        if cursors[:, 0].sum() > limit:
            raise ResultLimitError

    empty_rules = allocate_rules(labels, 0, 0, 0)
    map_in_threads(measure_chunk, range(len(chunks)), "Finding rules", stop_flag)
    cursors = np.cumsum(cursors, axis=0)
    rules = allocate_rules(labels, *cursors[-1].tolist())
    map_in_threads(
        lambda n: _enumerate_rules(
            itemsets, *chunks[n], table, parameters, labels, rules, cursors[n], stop_flag
        ),
        range(len(chunks)),
        "Listing rules",
        stop_flag,
    )
    return rules


def allocate_rules(
    labels: LabelArray, rule_count: int, antecedent_item_count: int, consequent_item_count: int
) -> Rules:
    """Allocate the output arrays for `rule_count` rules."""
    antecedents, consequents = (
        RaggedArray(np.zeros(rule_count + 1, np.int64), np.empty(item_count, labels.dtype))
        for item_count in (antecedent_item_count, consequent_item_count)
    )
    return Rules(antecedents, consequents, *(np.empty(rule_count, np.int64) for _ in range(3)))


@kernel
def _enumerate_rules(
    itemsets: Itemsets,
    start: int,
    end: int,
    table: ItemsetHashTable,
    parameters: _RuleParameters,
    labels: LabelArray,
    out: Rules,
    cursors: Int64Array,
    stop_flag: StopFlag,
) -> None:
    """Advance `cursors` past each confident rule, and write the rule unless `out` is empty.

    A consequent is a bit mask over its itemset. Confidence cannot increase as the consequent grows,
    so the masks are enumerated in an order that can skip all extensions of a failed one.
    """
    offsets, codes = itemsets.items
    item_hashes = np.empty(MAX_ITEMSET_LENGTH, np.int64)
    items = np.empty(MAX_ITEMSET_LENGTH, labels.dtype)
    rule, antecedent_end, consequent_end = cursors[0], cursors[1], cursors[2]
    for itemset in range(start, end):
        if rule > parameters.limit or is_cancelled(stop_flag):
            break
        length = offsets[itemset + 1] - offsets[itemset]
        count = itemsets.counts[itemset]
        key = 0
        for index in range(length):
            code = codes[offsets[itemset] + index]
            item_hashes[index], items[index] = table.item_hashes[code], labels[code]
            key += item_hashes[index]
        full_mask, consequent = (1 << length) - 1, 1
        while consequent < full_mask and length >= parameters.min_len:
            consequent_key, remaining = 0, consequent
            while remaining:
                consequent_key += item_hashes[find_lowest_bit(remaining)]
                remaining &= remaining - 1
            antecedent_count = table.slots[find_slot(table.slots, key - consequent_key), 1]
            is_confident = (
                count * parameters.confidence_denominator
                >= antecedent_count * parameters.confidence_numerator
            )
            consequent_length = count_bits(consequent)
            if is_confident:
                if len(out.counts):
                    _write_side(
                        out.antecedents, rule, antecedent_end, items, full_mask ^ consequent
                    )
                    _write_side(out.consequents, rule, consequent_end, items, consequent)
                    slot = find_slot(table.slots, consequent_key)
                    out.counts[rule], out.antecedent_counts[rule] = count, antecedent_count
                    out.consequent_counts[rule] = table.slots[slot, 1]
                rule += 1
                antecedent_end += length - consequent_length
                consequent_end += consequent_length
            can_grow = is_confident and consequent_length < parameters.max_consequent_len
            consequent += 1 if can_grow else consequent & -consequent
    cursors[0], cursors[1], cursors[2] = rule, antecedent_end, consequent_end


@subroutine
def _write_side(side: RaggedArray, rule: int, position: int, items: LabelArray, mask: int) -> None:
    """Write the `items` selected by `mask` as the antecedent or consequent of `rule`."""
    while mask:
        side.values[np.uint64(position)] = items[np.uint64(find_lowest_bit(mask))]
        mask &= mask - 1
        position += 1
    side.offsets[rule + 1] = position
