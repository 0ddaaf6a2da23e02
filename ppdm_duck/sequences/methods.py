"""The hiding methods. Each returns the indices of the events to delete from the problem.

All of them delete *cuts*. A cut is the set of events of one sequence that match one position of a
secret in some occurrence, so deleting it removes the secret from that sequence.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import numpy as np

from ppdm_duck.kernels.mining.result_limit import ResultLimitError
from ppdm_duck.kernels.ragged import Int32Array
from ppdm_duck.kernels.ragged_ops import get_list_indices, take_lists
from ppdm_duck.kernels.sequences.cuts import find_broken_secrets, find_cuts
from ppdm_duck.kernels.sequences.layout import Sequences, mark_run_starts
from ppdm_duck.kernels.sequences.matching import (
    contains_any,
    count_supporting_sequences,
    find_matches,
)
from ppdm_duck.kernels.sequences.prefixspan import FrequentSequences, mine_frequent_sequences
from ppdm_duck.kernels.sequences.search import SequenceProblem, search_deleted_events

# If more patterns than this are frequent, the search tries to preserve only the short ones.
_MAX_PRESERVED_PATTERNS = 2_000_000
# Each pattern costs a scan of its supporting sequences, so long sequences lower the limit.
_MAX_SCAN_COST = 100_000_000
_MAX_LEN_CANDIDATES = (None, 8, 5, 3, 2)


@dataclass(frozen=True)
class MethodInput:
    """The input of a hiding method."""

    problem: SequenceProblem
    """The secrets, their required reductions, and the sequences that contain them."""
    all_sequences: Sequences
    min_count: int
    effort: float
    rng: np.random.Generator


def hide_by_search(method_input: MethodInput) -> Int32Array:
    """Choose sequences and cuts jointly, to lose the fewest non-sensitive patterns."""
    problem = method_input.problem
    patterns, counts = _mine_patterns_to_preserve(
        method_input.all_sequences, method_input.min_count
    )
    is_sensitive = contains_any(patterns.map_items(problem.normalized_items), problem.secrets)
    indices = np.flatnonzero(~is_sensitive)
    slacks = counts[indices] - method_input.min_count
    return search_deleted_events(
        problem, patterns.take(indices), slacks, method_input.rng, method_input.effort
    )


def _mine_patterns_to_preserve(sequences: Sequences, min_count: int) -> FrequentSequences:
    """Mine with the largest `max_len` whose result is within the limits."""
    weighted_mean_length = np.average(sequences.lengths, weights=sequences.lengths)
    limit = min(_MAX_PRESERVED_PATTERNS, int(_MAX_SCAN_COST / weighted_mean_length))
    for max_len in _MAX_LEN_CANDIDATES:
        with suppress(ResultLimitError):
            return mine_frequent_sequences(sequences, min_count, max_len, limit)
    return mine_frequent_sequences(sequences, min_count, 1, len(sequences.items))


def hide_greedily(
    method_input: MethodInput, *, is_random: bool = False, prefers_shared_cuts: bool = False
) -> Int32Array:
    """Hide one secret at a time by a method of Chen (2006), as a survey briefly describes them.

    MSA edits the sequences with the fewest occurrences, MSRA (`is_random`) random ones, and SDRF
    (`prefers_shared_cuts`) first those in which one cut breaks the most secrets. The description
    has no tie-breakers, so these are chosen to limit losses: shorter sequences first, and within a
    sequence the smallest cut, then the cut of the rarest item.
    """
    problem = method_input.problem
    sequences, secrets = problem.normalized_sequences, problem.secrets
    reductions = problem.required_reductions.copy()
    item_counts = np.bincount(problem.normalized_items[method_input.all_sequences.items])
    initial_matches = find_matches(sequences, secrets)
    is_kept = np.ones(len(sequences.items), np.bool_)
    event_lists = sequences.item_lists._replace(values=np.arange(len(is_kept), dtype=np.int32))
    for secret_index in range(secrets.size):
        if reductions[secret_index] <= 0:
            continue
        # The candidates are the secret's supporting sequences, without the events deleted so far.
        sequence_indices = initial_matches.sequences[initial_matches.patterns == secret_index]
        events = take_lists(event_lists, sequence_indices).values
        candidates = sequences.take(sequence_indices).filter_events(is_kept[events])
        events = events[is_kept[events]]
        secret = secrets.take(np.array([secret_index]))
        matches = find_matches(candidates, secret)

        # Find the best cut of each candidate.
        cuts, occurrence_counts = find_cuts(candidates, secret, matches)
        broken_counts = np.zeros(len(cuts.normalized_items), np.int64)
        if prefers_shared_cuts:
            pending_secrets = secrets.take(np.flatnonzero(reductions > 0))
            broken_counts = np.diff(find_broken_secrets(candidates, cuts, pending_secrets).offsets)
        cut_sizes = np.diff(cuts.events.offsets)
        cut_order = np.lexsort(
            (item_counts[cuts.normalized_items], cut_sizes, -broken_counts, cuts.sequences)
        )
        best_cuts = cut_order[mark_run_starts(cuts.sequences[cut_order])]

        # Apply the cuts of the best candidates. The last sort key is the primary one.
        tie_breakers = method_input.rng.permutation(len(best_cuts))
        lengths = candidates.lengths[matches.sequences]
        sort_keys = (tie_breakers, lengths, occurrence_counts, -broken_counts[best_cuts])
        candidate_order = np.lexsort(sort_keys[:1] if is_random else sort_keys)
        selected_cuts = best_cuts[candidate_order[: reductions[secret_index]]]
        is_kept[events[take_lists(cuts.events, selected_cuts).values]] = False

        # Credit the deletions to every secret that they broke.
        is_edited = np.isin(get_list_indices(candidates.item_lists), cuts.sequences[selected_cuts])
        before_edits = candidates.filter_events(is_edited)
        after_edits = candidates.filter_events(is_edited & is_kept[events])
        reductions -= count_supporting_sequences(before_edits, secrets)
        reductions += count_supporting_sequences(after_edits, secrets)
    return event_lists.values[~is_kept]


METHODS: dict[str, Callable[[MethodInput], Int32Array]] = {
    "search": hide_by_search,
    "msa": hide_greedily,
    "msra": partial(hide_greedily, is_random=True),
    "sdrf": partial(hide_greedily, prefers_shared_cuts=True),
}
