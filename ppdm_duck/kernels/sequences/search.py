"""Adapt the local search to sequences: a sequence acts as a basket, and a cut as a candidate."""

from typing import NamedTuple

import numpy as np

from ppdm_duck.kernels.local_search.at_risk import (
    MAX_AT_RISK_CLASSES,
    MAX_STORED_WORDS,
    AtRiskItemsets,
)
from ppdm_duck.kernels.local_search.candidates import Candidates
from ppdm_duck.kernels.local_search.exposure import SparseBitsets
from ppdm_duck.kernels.local_search.problem import DeletionProblem
from ppdm_duck.kernels.local_search.solver import (
    CHAIN_WORK_BUDGET,
    MAX_SWEEPS,
    MIN_SWEEPS,
    WORK_PER_CANDIDATE,
    run_chains,
    select_best_result,
)
from ppdm_duck.kernels.ragged import Int32Array, Int64Array, RaggedArray, compute_offsets
from ppdm_duck.kernels.ragged_ops import count_marked, get_list_indices, invert_lists, take_lists
from ppdm_duck.kernels.sequences.cuts import (
    Cuts,
    compute_cut_effects,
    find_broken_secrets,
    find_cuts,
)
from ppdm_duck.kernels.sequences.layout import Sequences
from ppdm_duck.kernels.sequences.matching import Matches, find_matches


class SequenceProblem(NamedTuple):
    """The input of a sequence hiding method. Normalizing an item trims and lower-cases it."""

    sequences: Sequences
    """The sequences that contain a secret, with their original items."""
    normalized_items: Int32Array
    """For each item, its normalized item."""
    secrets: Sequences
    """The secrets, with normalized items."""
    required_reductions: Int64Array
    """For each secret, how many sequences must stop containing it. At least 1."""

    @property
    def normalized_sequences(self) -> Sequences:
        """The sequences, with normalized items."""
        return self.sequences.map_items(self.normalized_items)


def search_deleted_events(
    problem: SequenceProblem,
    patterns: Sequences,
    slacks: Int64Array,
    rng: np.random.Generator,
    effort: float,
) -> Int32Array:
    """Search for the deletions that hide the secrets and lose the fewest patterns.

    Args:
        problem: The sequences, the secrets and their required reductions.
        patterns: The frequent patterns to preserve.
        slacks: For each pattern, how far its support can decrease while it stays frequent.
        rng: The source of randomness.
        effort: A multiplier on the number of sweeps.

    Returns:
        The indices of the events to delete from `problem.sequences`.
    """
    normalized = problem.normalized_sequences
    matches = find_matches(normalized, problem.secrets)
    cuts, _ = find_cuts(normalized, problem.secrets, matches)
    candidates = _build_candidates(problem, cuts, matches)
    at_risk = _find_at_risk_patterns(problem, cuts, patterns, slacks)
    secrets_by_sequence = RaggedArray(
        compute_offsets(np.bincount(matches.sequences)), candidates.quota_of_match
    )
    basket_problem = DeletionProblem(
        baskets=RaggedArray(cuts.offsets, cuts.normalized_items),
        costs=candidates.costs,
        secrets=problem.secrets.item_lists,
        supporting_baskets=invert_lists(secrets_by_sequence, problem.secrets.size),
        required_reductions=problem.required_reductions,
        itemsets=patterns.item_lists,
        slacks=slacks,
    )
    sweep_work = np.diff(cuts.offsets) @ (np.diff(at_risk.exposed.offsets) + WORK_PER_CANDIDATE)
    sweep_count = max(
        1, int(effort * np.clip(CHAIN_WORK_BUDGET / sweep_work, MIN_SWEEPS, MAX_SWEEPS))
    )
    best = select_best_result(run_chains(basket_problem, candidates, at_risk, rng, sweep_count))
    return take_lists(cuts.events, np.flatnonzero(best.is_deleted)).values


def _build_candidates(problem: SequenceProblem, cuts: Cuts, matches: Matches) -> Candidates:
    normalized, secrets = problem.normalized_sequences, problem.secrets
    broken = find_broken_secrets(normalized, cuts, secrets)
    match_keys = matches.sequences * secrets.size + matches.patterns
    match_indices = np.searchsorted(
        match_keys, cuts.sequences[get_list_indices(broken)] * secrets.size + broken.values
    )
    singleton_items = secrets.items[secrets.offsets[:-1][secrets.lengths == 1]]
    sizes = np.diff(cuts.events.offsets)
    return Candidates(
        baskets=np.arange(normalized.size),
        can_become_empty=count_marked(
            normalized.item_lists, ~np.isin(normalized.items, singleton_items)
        )
        == 0,
        offsets=cuts.offsets,
        entries=np.arange(len(sizes)),
        items=cuts.normalized_items,
        costs=(sizes / sizes.max()).astype(np.float32),
        matches=RaggedArray(broken.offsets, match_indices.astype(np.int32)),
        quota_of_match=matches.patterns.astype(np.int32),
    )


def _find_at_risk_patterns(
    problem: SequenceProblem, cuts: Cuts, patterns: Sequences, slacks: Int64Array
) -> AtRiskItemsets:
    """Find the patterns whose support could decrease by more than their slack, shortest first."""
    sequences, normalized_items, secrets = (
        problem.sequences,
        problem.normalized_items,
        problem.secrets,
    )
    reductions_by_item = np.bincount(
        secrets.items,
        np.repeat(problem.required_reductions, secrets.lengths),
        len(normalized_items),
    )
    max_reductions = np.bincount(
        get_list_indices(patterns.item_lists),
        reductions_by_item[normalized_items[patterns.items]],
        patterns.size,
    )
    max_reductions = np.minimum(max_reductions.astype(np.int64), problem.required_reductions.sum())
    shortlist = np.flatnonzero(max_reductions > slacks)
    row_count = sequences.size + int(cuts.is_partial.sum()) + len(np.unique(cuts.normalized_items))
    capacity = min(MAX_AT_RISK_CLASSES, 64 * max(MAX_STORED_WORDS // row_count, 1))
    shortlist = np.sort(
        shortlist[np.lexsort((slacks[shortlist], patterns.lengths[shortlist]))[:capacity]]
    )
    for _ in range(2):  # The first pass removes the patterns that too few sequences expose.
        at_risk, shortlisted_patterns = shortlist, patterns.take(shortlist)
        effects = compute_cut_effects(
            sequences, cuts, shortlisted_patterns, normalized_items[shortlisted_patterns.items]
        )
        shortlist = at_risk[effects.exposure_counts > slacks[at_risk]]
        if len(shortlist) == len(at_risk):
            break

    def reshape_to_lanes(values: Int64Array) -> Int64Array:
        return np.pad(values, (0, -len(values) % 64)).reshape(-1, 64)

    is_nonzero = effects.exposed != 0
    word_indices = np.nonzero(is_nonzero)[1].astype(np.int32)
    return AtRiskItemsets(
        slacks=reshape_to_lanes(slacks[at_risk]).astype(np.int32),
        max_reductions=reshape_to_lanes(
            np.minimum(max_reductions[at_risk], effects.exposure_counts)
        ).astype(np.int32),
        weights=reshape_to_lanes(np.ones_like(at_risk)),
        exposed=SparseBitsets(
            compute_offsets(is_nonzero.sum(axis=1)), word_indices, effects.exposed[is_nonzero]
        ),
        item_bitsets=effects.cut_bitsets,
        candidate_rows=effects.rows,
    )
