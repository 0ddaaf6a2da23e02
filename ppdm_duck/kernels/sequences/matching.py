"""Match sequential patterns against sequences.

A sequence contains a pattern if the pattern's itemsets are subsets of distinct itemsets of the
sequence, in the same order.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ppdm_duck.kernels.compiler import is_cancelled, kernel, subroutine
from ppdm_duck.kernels.ragged import BoolArray, Int32Array, Int64Array
from ppdm_duck.kernels.sequences.layout import Sequences
from ppdm_duck.kernels.threads import StopFlag, create_stop_flag, map_in_threads, split_range

NO_EVENT = -1
_MIN_SPAN_LENGTH = 64


class Matcher(NamedTuple):
    """Sequences, with linked lists of events by item for the one that is currently loaded."""

    data: Sequences
    is_deleted: BoolArray
    first_event: Int32Array
    """For each item, its first event in the loaded sequence."""
    next_event: Int32Array
    """For each event, the next one in its sequence with the same item."""


class Matches(NamedTuple):
    """Pairs of a sequence and a pattern that it contains, in ascending order."""

    sequences: Int64Array
    patterns: Int64Array


def find_matches(data: Sequences, patterns: Sequences) -> Matches:
    """Return every pair of a sequence in `data` and a pattern that it contains."""
    match_keys = map_sequence_spans(
        data,
        patterns,
        lambda matcher, span, stop_flag: _list_matches(matcher, patterns, span, stop_flag),
    )
    return Matches(*np.divmod(np.concatenate(match_keys), max(patterns.size, 1)))


def count_supporting_sequences(data: Sequences, patterns: Sequences) -> Int64Array:
    """Return the number of sequences that contain each pattern."""
    return np.bincount(find_matches(data, patterns).patterns, minlength=patterns.size)


def contains_any(data: Sequences, patterns: Sequences) -> BoolArray:
    """Return whether each sequence contains any of `patterns`."""
    return np.bincount(find_matches(data, patterns).sequences, minlength=data.size) > 0


def map_sequence_spans[Result](
    data: Sequences,
    patterns: Sequences,
    function: Callable[[Matcher, tuple[int, int], StopFlag], Result],
) -> list[Result]:
    """Apply `function` to spans of `data` in threads, each with its own `Matcher`."""
    item_count = max(data.items.max(initial=0), patterns.items.max(initial=0)) + 1
    is_deleted, next_event = np.zeros(len(data.items), np.bool_), np.empty_like(data.items)
    stop_flag = create_stop_flag()

    def process_span(span: tuple[int, int]) -> Result:
        first_event = np.full(item_count, NO_EVENT, np.int32)
        return function(Matcher(data, is_deleted, first_event, next_event), span, stop_flag)

    return map_in_threads(
        process_span, split_range(data.size, min_length=_MIN_SPAN_LENGTH), "Matching", stop_flag
    )


@kernel
def _list_matches(
    matcher: Matcher, patterns: Sequences, span: tuple[int, int], stop_flag: StopFlag
) -> Int64Array:
    """Return `sequence * pattern_count + pattern` for each match in `span`."""
    match_keys, pattern_count = [], len(patterns.offsets) - 1
    for sequence in range(span[0], span[1]):
        if is_cancelled(stop_flag):
            break
        load_sequence(matcher, sequence)
        for pattern in range(pattern_count):
            if contains_pattern(matcher, patterns, pattern):
                match_keys.append(sequence * pattern_count + pattern)
        unload_sequence(matcher, sequence)
    return np.array(match_keys, np.int64)


@subroutine
def load_sequence(matcher: Matcher, sequence: int) -> None:
    """Link the events of `sequence` by item."""
    data = matcher.data
    for event in range(data.offsets[sequence + 1] - 1, data.offsets[sequence] - 1, -1):
        matcher.next_event[event] = matcher.first_event[data.items[event]]
        matcher.first_event[data.items[event]] = event


@subroutine
def unload_sequence(matcher: Matcher, sequence: int) -> None:
    """Undo `load_sequence`."""
    for event in range(matcher.data.offsets[sequence], matcher.data.offsets[sequence + 1]):
        matcher.first_event[matcher.data.items[event]] = NO_EVENT


@subroutine
def contains_pattern(matcher: Matcher, patterns: Sequences, pattern: int) -> bool:
    """Return whether the loaded sequence contains `pattern`. Greedy earliest matching is exact."""
    min_event, position = 0, patterns.offsets[pattern]
    while position < patterns.offsets[pattern + 1]:
        event = matcher.first_event[patterns.items[position]]
        while event != NO_EVENT and (
            event < min_event or not matches_position(matcher, event, patterns, position)
        ):
            event = matcher.next_event[event]
        if event == NO_EVENT:
            return False
        min_event, position = matcher.data.itemset_ends[event], patterns.itemset_ends[position]
    return True


@subroutine
def matches_position(matcher: Matcher, event: int, patterns: Sequences, position: int) -> bool:
    """Return whether `event` matches `position`, and its itemset has that position's itemset."""
    data = matcher.data
    if data.items[event] != patterns.items[position] or matcher.is_deleted[event]:
        return False
    itemset_end, required = data.itemset_ends[event], patterns.itemset_ends[position] - 1
    while required >= 0 and patterns.itemset_ends[required] == patterns.itemset_ends[position]:
        other = event if required == position else itemset_end - 1
        while data.items[other] != patterns.items[required] or matcher.is_deleted[other]:
            other -= 1
            if other < 0 or data.itemset_ends[other] != itemset_end:
                return False
        required -= 1
    return True
