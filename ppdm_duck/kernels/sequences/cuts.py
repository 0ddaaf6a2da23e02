"""Find the cuts that remove a secret from a sequence, and the patterns that each cut breaks.

A sequence may contain many occurrences of a secret. A cut selects one position of the secret and
deletes every event that matches that position in some occurrence, so that no occurrence remains.
Other events with the same item are kept.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ppdm_duck.kernels.compiler import find_lowest_bit, is_cancelled, kernel
from ppdm_duck.kernels.ragged import (
    BoolArray,
    Int32Array,
    Int64Array,
    RaggedArray,
    UInt64Array,
    compute_offsets,
)
from ppdm_duck.kernels.ragged_ops import (
    create_item_hashes,
    get_list_indices,
    hash_lists,
    take_lists,
)
from ppdm_duck.kernels.sequences.layout import Sequences
from ppdm_duck.kernels.sequences.matching import (
    Matcher,
    Matches,
    contains_pattern,
    load_sequence,
    map_sequence_spans,
    matches_position,
    unload_sequence,
)
from ppdm_duck.kernels.threads import StopFlag


class Cuts(NamedTuple):
    """Distinct cuts, grouped by sequence."""

    offsets: Int64Array
    """For each sequence, the index of its first cut."""
    events: RaggedArray
    """For each cut, the events that it deletes."""
    normalized_items: Int32Array
    """For each cut, the normalized item of those events."""
    is_partial: BoolArray
    """For each cut, whether its sequence keeps other events with that normalized item."""

    @property
    def sequences(self) -> Int64Array:
        """For each cut, its sequence."""
        return get_list_indices(RaggedArray(self.offsets, self.normalized_items))


class CutEffects(NamedTuple):
    """Bitsets of patterns. A cut breaks the intersection of its sequence's bitset and its row."""

    exposed: UInt64Array
    """By sequence and word, the patterns that it contains and that have the item of a cut."""
    cut_bitsets: UInt64Array
    """By row and word. Row 0 is empty, and the non-partial cuts of one item share a row."""
    rows: Int32Array
    """For each cut, its row in `cut_bitsets`."""
    exposure_counts: Int64Array
    """For each pattern, the number of sequences that expose it."""


def find_cuts(
    normalized: Sequences, secrets: Sequences, matches: Matches
) -> tuple[Cuts, NDArray[np.float64]]:
    """Return the distinct cuts of `matches`, and the number of occurrences in each match.

    Args:
        normalized: The sequences, with normalized items.
        secrets: The secrets, with normalized items.
        matches: Pairs of a sequence and a secret that it contains.
    """
    occurrence_counts = np.zeros(len(matches.sequences))

    def list_span_cuts(
        matcher: Matcher, span: tuple[int, int], stop_flag: StopFlag
    ) -> tuple[Int64Array, Int64Array]:
        start, end = np.searchsorted(matches.sequences, span)
        return _list_cuts(matcher, secrets, matches, (start, end), occurrence_counts, stop_flag)

    sizes, values = map(
        np.concatenate, zip(*map_sequence_spans(normalized, secrets, list_span_cuts), strict=True)
    )
    events = RaggedArray(compute_offsets(sizes), values.astype(np.int32))
    fingerprints = hash_lists(events, create_item_hashes(len(normalized.items)))
    events = take_lists(events, np.sort(np.unique(fingerprints, return_index=True)[1]))

    first_events = events.values[events.offsets[:-1]]
    event_keys = get_list_indices(normalized.item_lists) << 32 | normalized.items
    sorted_keys, cut_keys = np.sort(event_keys), event_keys[first_events]
    item_event_counts = np.searchsorted(sorted_keys, cut_keys, side="right") - np.searchsorted(
        sorted_keys, cut_keys
    )
    offsets = compute_offsets(np.bincount(cut_keys >> 32, minlength=normalized.size))
    return Cuts(
        offsets, events, normalized.items[first_events], np.diff(events.offsets) < item_event_counts
    ), occurrence_counts


def compute_cut_effects(
    data: Sequences, cuts: Cuts, patterns: Sequences, normalized_items: Int32Array
) -> CutEffects:
    """Find the patterns that each cut breaks. `normalized_items` aligns with `patterns.items`."""
    is_cut = np.bincount(cuts.normalized_items, minlength=normalized_items.max(initial=0) + 1) > 0
    row_of_item = np.cumsum(is_cut, dtype=np.int32) * is_cut
    item_bitsets = np.zeros((row_of_item.max() + 1, -(-patterns.size // 64)), np.uint64)
    pattern_indices = get_list_indices(patterns.item_lists).astype(np.uint64)
    np.bitwise_or.at(
        item_bitsets,
        (row_of_item[normalized_items], pattern_indices // 64),
        1 << (pattern_indices % 64),
    )
    item_bitsets[0] = 0
    rows = row_of_item[cuts.normalized_items]
    cut_bitsets = np.concatenate([item_bitsets, item_bitsets[rows[cuts.is_partial]]])
    rows[cuts.is_partial] = np.arange(len(item_bitsets), len(cut_bitsets))
    exposed = np.zeros((data.size, item_bitsets.shape[1]), np.uint64)

    def evaluate_span(matcher: Matcher, span: tuple[int, int], stop_flag: StopFlag) -> Int64Array:
        effects = CutEffects(exposed, cut_bitsets, rows, np.zeros(patterns.size, np.int64))
        _evaluate_cuts(matcher, cuts, patterns, effects, span, stop_flag)
        return effects.exposure_counts

    return CutEffects(
        exposed,
        cut_bitsets,
        rows,
        np.sum(map_sequence_spans(data, patterns, evaluate_span), axis=0),
    )


def find_broken_secrets(normalized: Sequences, cuts: Cuts, secrets: Sequences) -> RaggedArray:
    """Return, for each cut, the secrets that it removes from its sequence."""
    effects = compute_cut_effects(normalized, cuts, secrets, secrets.items)
    broken = effects.exposed[cuts.sequences] & effects.cut_bitsets[effects.rows]
    cut_indices, words = np.nonzero(broken)
    bits = np.unpackbits(broken[cut_indices, words].view(np.uint8), bitorder="little")
    entries, lanes = np.divmod(np.flatnonzero(bits), 64)
    offsets = compute_offsets(np.bincount(cut_indices[entries], minlength=len(broken)))
    return RaggedArray(offsets, (64 * words[entries] + lanes).astype(np.int32))


@kernel
def _list_cuts(
    matcher: Matcher,
    secrets: Sequences,
    matches: Matches,
    span: tuple[int, int],
    occurrence_counts: NDArray[np.float64],
    stop_flag: StopFlag,
) -> tuple[Int64Array, Int64Array]:
    """Return the size of each cut and the events of all cuts, and fill `occurrence_counts`.

    An event that matches a position is part of an occurrence if its itemset lies between the
    earliest and the latest itemset at which that position can be matched.
    """
    data, sizes, events = matcher.data, [], []
    earliest = np.empty(len(secrets.items), np.int64)
    latest = np.empty(len(secrets.items), np.int64)
    prefix_counts = np.empty(len(secrets.items) + 1, np.float64)  # occurrences of each prefix
    for match in range(span[0], span[1]):
        if is_cancelled(stop_flag):
            break
        sequence, secret = matches.sequences[match], matches.patterns[match]
        start, end = data.offsets[sequence], data.offsets[sequence + 1]
        secret_start, secret_end = secrets.offsets[secret], secrets.offsets[secret + 1]
        for position in range(secret_start, secret_end):
            earliest[position], latest[position], prefix_counts[position + 1] = 0, 0, 0
        prefix_counts[secret_start] = 1
        itemset_start = start
        while itemset_start < end:
            for position in range(secret_end - 1, secret_start - 1, -1):
                if prefix_counts[position]:  # nonzero only at the start of an itemset
                    for event in range(itemset_start, data.itemset_ends[itemset_start]):
                        if matches_position(matcher, event, secrets, position):
                            prefix_counts[secrets.itemset_ends[position]] += prefix_counts[position]
                            for sibling in range(position, secrets.itemset_ends[position]):
                                earliest[sibling] = earliest[sibling] or data.itemset_ends[event]
                            break
            itemset_start = data.itemset_ends[itemset_start]
        occurrence_counts[match] = prefix_counts[secret_end]

        bound = end + 1
        for position in range(secret_end - 1, secret_start - 1, -1):
            if position + 1 < secret_end and secrets.itemset_ends[position] == position + 1:
                bound = latest[position + 1]
            size = 0
            for event in range(start, end):
                is_between = earliest[position] <= data.itemset_ends[event] < bound
                if is_between and matches_position(matcher, event, secrets, position):
                    events.append(event)
                    size, latest[position] = size + 1, data.itemset_ends[event]
            sizes.append(size)
    return np.array(sizes, np.int64), np.array(events, np.int64)


@kernel
def _evaluate_cuts(
    matcher: Matcher,
    cuts: Cuts,
    patterns: Sequences,
    effects: CutEffects,
    span: tuple[int, int],
    stop_flag: StopFlag,
) -> None:
    """Fill the exposures in `effects`, and clear the patterns that survive each partial cut."""
    one, events = np.uint64(1), cuts.events
    for sequence in range(span[0], span[1]):
        if is_cancelled(stop_flag):
            return
        load_sequence(matcher, sequence)
        for word in range(effects.exposed.shape[1]):
            unchecked = np.uint64(0)
            for cut in range(cuts.offsets[sequence], cuts.offsets[sequence + 1]):
                unchecked |= effects.cut_bitsets[effects.rows[cut], word]
            while unchecked:
                lane = find_lowest_bit(unchecked)
                if contains_pattern(matcher, patterns, 64 * word + lane):
                    effects.exposed[sequence, word] |= one << np.uint64(lane)
                    effects.exposure_counts[64 * word + lane] += 1
                unchecked &= unchecked - one
        for cut in range(cuts.offsets[sequence], cuts.offsets[sequence + 1]):
            if not cuts.is_partial[cut]:
                continue
            for entry in range(events.offsets[cut], events.offsets[cut + 1]):
                matcher.is_deleted[events.values[entry]] = True
            for word in range(effects.exposed.shape[1]):
                unchecked = (
                    effects.exposed[sequence, word] & effects.cut_bitsets[effects.rows[cut], word]
                )
                while unchecked:
                    lane = find_lowest_bit(unchecked)
                    if contains_pattern(matcher, patterns, 64 * word + lane):
                        effects.cut_bitsets[effects.rows[cut], word] ^= one << np.uint64(lane)
                    unchecked &= unchecked - one
            for entry in range(events.offsets[cut], events.offsets[cut + 1]):
                matcher.is_deleted[events.values[entry]] = False
        unload_sequence(matcher, sequence)
