"""PrefixSpan (Pei et al. 2001) with pseudo-projections, which point into the data.

The projection of a prefix lists each event at which one of its occurrences can end. An extension is
encoded as `2 * item + 1` if the item starts a new itemset (an S-step), and as `2 * item` if it
joins the last itemset (an I-step).
"""

from typing import NamedTuple

import numpy as np

from ppdm_duck.kernels.compiler import is_cancelled, kernel, subroutine
from ppdm_duck.kernels.mining.result_limit import ITEMS_PER_SIZE_UNIT, search_within_limit
from ppdm_duck.kernels.ragged import (
    Int32Array,
    Int64Array,
    RaggedArray,
    UInt32Array,
    compute_offsets,
)
from ppdm_duck.kernels.sequences.layout import Sequences, build_sequences
from ppdm_duck.kernels.threads import StopFlag, split_range

_INFREQUENT = -1
# Subtree sizes vary widely, so many small spans balance the threads.
_SPANS_PER_THREAD = 16


class FrequentSequences(NamedTuple):
    """Patterns in depth-first order, and the number of sequences that contain each."""

    patterns: Sequences
    counts: Int64Array


class _Events(NamedTuple):
    """For each event, its item and the end offsets of its itemset and its sequence."""

    items: UInt32Array
    itemset_ends: UInt32Array
    sequence_ends: UInt32Array


class _ExtensionCounters(NamedTuple):
    """Counters by extension for one projection. All are zero between projections."""

    counts: Int32Array
    """The number of sequences that contain the extension."""
    sizes: Int64Array
    """The number of events in its projection, and later the cursor at which they are written."""
    last_sequence_ends: UInt32Array
    """The end offset of the last sequence in which it was counted."""
    seen: Int32Array
    """The list of extensions encountered. This one is not indexed by extension."""


def mine_frequent_sequences(
    data: Sequences, min_count: int, max_len: int | None, limit: int
) -> FrequentSequences:
    """Mine the patterns that occur in at least `min_count` sequences.

    Args:
        data: The sequences. The items of each itemset must be ascending.
        min_count: The support threshold.
        max_len: The maximum number of items in a pattern, or None for no maximum.
        limit: The maximum total size of the patterns.

    Raises:
        ResultLimitError: The patterns exceed `limit`.
    """
    data = data.filter_events((np.bincount(data.items) >= min_count)[data.items])
    sequence_ends = np.repeat(data.offsets[1:].astype(np.uint32), data.lengths)
    events = _Events(data.items.view(np.uint32), data.itemset_ends.view(np.uint32), sequence_ends)
    sizes = np.bincount(data.items)
    narrow_items = data.items.astype(np.min_scalar_type(len(sizes)))  # enables radix sort
    roots = RaggedArray(
        compute_offsets(sizes), np.argsort(narrow_items, kind="stable").astype(np.int32)
    )
    thresholds = (
        min(min_count, data.size + 1),
        min(max_len or len(sequence_ends), len(sequence_ends)),
    )

    def search_span(
        span: tuple[int, int], remaining_limit: int, stop_flag: StopFlag
    ) -> tuple[Int32Array, int]:
        zeros = np.zeros(2 * roots.size + 1, np.int32)
        counters = _ExtensionCounters(
            zeros.copy(), zeros.astype(np.int64), zeros.astype(np.uint32), zeros
        )
        return _search_depth_first(
            events, roots, span, thresholds, counters, remaining_limit, stop_flag
        )

    tasks = split_range(roots.size, min_length=1, spans_per_thread=_SPANS_PER_THREAD)
    records = np.concatenate(search_within_limit(search_span, tasks, limit, "Mining")).reshape(
        -1, 3
    )
    offsets = compute_offsets(records[:, 0])
    extensions = np.empty(offsets[-1], np.int32)
    _expand_records(records, offsets, extensions)
    patterns = build_sequences(
        RaggedArray(offsets, extensions >> 1), (extensions & 1).astype(np.bool_)
    )
    return FrequentSequences(patterns, records[:, 2].astype(np.int64))


@kernel
def _search_depth_first(
    events: _Events,
    roots: RaggedArray,
    span: tuple[int, int],
    thresholds: tuple[int, int],
    counters: _ExtensionCounters,
    remaining_limit: int,
    stop_flag: StopFlag,
) -> tuple[Int32Array, int]:
    """Return each pattern's (length, last extension, count), and the patterns' total size.

    The projections of pending patterns are stored in `stack` in the order of `pending`, so the
    space above the current projection is free.
    """
    min_count, max_len = thresholds
    records, stack = np.empty(3, np.int32), np.empty(1, np.int32)
    record_end = used_size = 0
    for root in range(span[0], span[1]):
        size, count, last_sequence_end = roots.offsets[root + 1] - roots.offsets[root], 0, 0
        stack = _ensure_capacity(stack, size)
        for entry in range(size):
            stack[entry] = roots.values[roots.offsets[root] + entry]
            count += events.sequence_ends[stack[entry]] != last_sequence_end
            last_sequence_end = events.sequence_ends[stack[entry]]
        pending = [(1, 2 * root + 1, count, 0, size)]
        while (
            count >= min_count
            and pending
            and used_size <= remaining_limit
            and not is_cancelled(stop_flag)
        ):
            length, extension, count, start, end = pending.pop()
            records = _ensure_capacity(records, record_end + 3)
            records[record_end] = length
            records[record_end + 1] = extension
            records[record_end + 2] = count
            record_end = record_end + 3
            used_size = used_size + 1 + length // ITEMS_PER_SIZE_UNIT
            if length == max_len:
                continue
            seen_count = _scan_projection(events, stack, start, end, counters, False)
            top = end
            for index in range(seen_count):
                child = int(counters.seen[index])
                size, counters.sizes[child] = counters.sizes[child], _INFREQUENT
                if counters.counts[child] >= min_count:
                    pending.append(
                        (length + 1, child, int(counters.counts[child]), top, top + size)
                    )
                    counters.sizes[child] = top
                    top += size
            if top > end:
                stack = _ensure_capacity(stack, top)
                _scan_projection(events, stack, start, end, counters, True)
            for index in range(seen_count):
                child = counters.seen[index]
                counters.counts[child] = counters.sizes[child] = counters.last_sequence_ends[
                    child
                ] = 0
    return records[:record_end], used_size


@subroutine
def _scan_projection(
    events: _Events,
    stack: Int32Array,
    start: int,
    end: int,
    counters: _ExtensionCounters,
    is_writing: bool,
) -> int:
    """Count a projection's extensions and return their number, or write their projections."""
    seen_count, last_sequence_end = 0, np.uint32(0)
    for entry in range(start, end):
        event = np.uint32(stack[entry])
        itemset_end, sequence_end = events.itemset_ends[event], events.sequence_ends[event]
        # The suffix after a sequence's first occurrence includes the suffixes of the others.
        for later_event in range(
            np.uint32(event + 1), itemset_end if sequence_end == last_sequence_end else sequence_end
        ):
            extension = np.uint32(2 * events.items[later_event] + (later_event >= itemset_end))
            size = counters.sizes[extension]
            if not is_writing:
                counters.seen[seen_count] = extension
                seen_count += size == 0
                counters.sizes[extension] = size + 1
                counters.counts[extension] += counters.last_sequence_ends[extension] != sequence_end
                counters.last_sequence_ends[extension] = sequence_end
            elif size != _INFREQUENT:
                stack[size] = later_event
                counters.sizes[extension] = size + 1
        last_sequence_end = sequence_end
    return seen_count


@kernel
def _ensure_capacity(values: Int32Array, size: int) -> Int32Array:
    if size <= len(values):
        return values
    grown = np.empty(2 * size, np.int32)
    for index in range(len(values)):
        grown[index] = values[index]
    return grown


@kernel
def _expand_records(records: Int32Array, offsets: Int64Array, extensions: Int32Array) -> None:
    """Write each pattern's extensions, copying its prefix from the previous pattern."""
    for pattern in range(len(records)):
        start, end = offsets[pattern], offsets[pattern + 1]
        for position in range(start, end - 1):
            extensions[position] = extensions[position - start + offsets[pattern - 1]]
        extensions[end - 1] = records[pattern, 1]
