"""One sweep of the local search: propose a move at every candidate, and accept or reject it.

Quotas are relaxed into the objective with one Lagrangian multiplier each. The multiplier increases
while `shortfalls[quota] > 0` and decreases otherwise. A move is accepted if its change in loss plus
its weighted change in cost is at most its gain: the multipliers of the shortfalls that it reduces,
minus those of the shortfalls that it increases. Expensive deletions are thus replaced by cheaper
ones, and a deletion that reduces two shortfalls gains both multipliers.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ppdm_duck.kernels.compiler import is_cancelled, kernel, subroutine
from ppdm_duck.kernels.local_search.at_risk import AtRiskItemsets
from ppdm_duck.kernels.local_search.candidates import Candidates
from ppdm_duck.kernels.local_search.loss import (
    LossState,
    Move,
    apply_move,
    compute_loss_delta,
    set_smoothing,
)
from ppdm_duck.kernels.ragged import Int32Array, Int64Array
from ppdm_duck.kernels.threads import StopFlag

NO_CANDIDATE = -1
# The Lehmer generator of Park, Miller and Stockmeyer, whose products fit in 64 bits.
RANDOM_MULTIPLIER = 48271
RANDOM_MODULUS = 2**31 - 1


class SearchState(NamedTuple):
    """The current solution, and the state of the quotas that follows from it."""

    is_deleted: NDArray[np.bool_]
    """For each candidate, whether it is deleted."""
    max_deletions: Int32Array
    """For each basket, how many of its candidates may be deleted."""
    match_deletion_counts: Int32Array
    """For each match, how many of its candidates are deleted. It is broken if any is."""
    shortfalls: Int64Array
    """For each quota, its required reduction minus its number of broken matches."""
    multipliers: NDArray[np.float64]
    """For each quota, the gain for breaking a match while its shortfall is positive."""
    update_fractions: NDArray[np.float64]
    """For each quota, the fraction of a sweep's multiplier update to apply at each candidate."""
    victim_rows: Int32Array
    """The buffer for `Move.victim_rows`."""


class SweepParameters(NamedTuple):
    """The parameters of one sweep."""

    width: float
    """The smoothing width, as a fraction of a class's maximum reduction."""
    step_weight: float
    """The weight of the exact step loss relative to the smoothed loss, from 0 to 1."""
    cost_weight: float
    """The objective value of a deletion with the maximum cost."""
    growth_rate: float
    """The increase in a multiplier's logarithm if its quota is unsatisfied for the whole sweep."""
    decay_rate: float
    """The corresponding decrease if its quota is satisfied."""
    swap_probability: float
    """The probability that a proposed deletion replaces another in its basket."""
    basket_order: Int64Array
    """The order in which the baskets are visited."""
    random_state: int
    """The initial state of the Lehmer generator, in `range(1, RANDOM_MODULUS)`."""


@kernel
def run_sweep(
    candidates: Candidates,
    at_risk: AtRiskItemsets,
    state: SearchState,
    loss: LossState,
    parameters: SweepParameters,
    stop_flag: StopFlag,
) -> None:
    """Propose restoring each deleted candidate, and deleting each other one, possibly as a swap.

    After every move, `state` and `loss` are consistent with `state.is_deleted`.
    """
    set_smoothing(at_risk, loss, parameters.width, parameters.step_weight)
    random_state = parameters.random_state
    for basket in parameters.basket_order:
        if is_cancelled(stop_flag):
            return
        start, end = candidates.offsets[basket], candidates.offsets[basket + 1]
        victim_count = 0
        for candidate in range(start, end):
            victim_count += state.is_deleted[candidate]
        for candidate in range(start, end):
            _update_multipliers(candidates, state, parameters, candidate)
            random_state = random_state * RANDOM_MULTIPLIER % RANDOM_MODULUS
            if state.is_deleted[candidate]:
                restored, deleted = candidate, NO_CANDIDATE
            elif victim_count and random_state < parameters.swap_probability * RANDOM_MODULUS:
                restored = _find_nth_deleted_candidate(state, start, random_state % victim_count)
                deleted = candidate
            elif victim_count < state.max_deletions[basket]:
                restored, deleted = NO_CANDIDATE, candidate
            else:
                continue
            if _try_move(candidates, at_risk, state, loss, parameters, basket, restored, deleted):
                victim_count += int(deleted != NO_CANDIDATE) - int(restored != NO_CANDIDATE)


@subroutine
def _try_move(
    candidates: Candidates,
    at_risk: AtRiskItemsets,
    state: SearchState,
    loss: LossState,
    parameters: SweepParameters,
    basket: int,
    restored: int,
    deleted: int,
) -> bool:
    """Restore `restored` and delete `deleted`, if accepted. Either may be `NO_CANDIDATE`.

    A move is accepted if the change in loss plus the weighted change in cost is at most the
    multipliers that it gains.
    """
    gain, cost, restored_row, deleted_row = 0.0, 0.0, 0, 0
    if deleted != NO_CANDIDATE:
        gain += _delete_candidate(candidates, state, deleted)
        cost, deleted_row = cost + candidates.costs[deleted], at_risk.candidate_rows[deleted]
    if restored != NO_CANDIDATE:
        gain -= _restore_candidate(candidates, state, restored)
        cost = cost - candidates.costs[restored]
        restored_row = at_risk.candidate_rows[restored]

    if gain > 0 or restored != NO_CANDIDATE:
        victim_count = 0
        for candidate in range(candidates.offsets[basket], candidates.offsets[basket + 1]):
            state.victim_rows[victim_count] = at_risk.candidate_rows[candidate]
            victim_count += state.is_deleted[candidate] and candidate != deleted
        state.victim_rows[victim_count] = 0
        move = Move(basket, restored_row, deleted_row, state.victim_rows)
        if compute_loss_delta(at_risk, loss, move) + parameters.cost_weight * cost <= gain:
            apply_move(at_risk, loss, move, parameters.step_weight)
            return True

    if restored != NO_CANDIDATE:
        _delete_candidate(candidates, state, restored)
    if deleted != NO_CANDIDATE:
        _restore_candidate(candidates, state, deleted)
    return False


@subroutine
def _delete_candidate(candidates: Candidates, state: SearchState, candidate: int) -> float:
    """Delete `candidate`, and return the total multiplier of the shortfalls that it reduces."""
    state.is_deleted[candidate] = True
    gain = 0.0
    for position in range(
        candidates.matches.offsets[candidate], candidates.matches.offsets[candidate + 1]
    ):
        match = candidates.matches.values[position]
        state.match_deletion_counts[match] += 1
        if state.match_deletion_counts[match] == 1:
            quota = candidates.quota_of_match[match]
            gain += state.multipliers[quota] if state.shortfalls[quota] > 0 else 0.0
            state.shortfalls[quota] -= 1
    return gain


@subroutine
def _restore_candidate(candidates: Candidates, state: SearchState, candidate: int) -> float:
    """Undo a deletion, and return the total multiplier of the shortfalls that this increases."""
    state.is_deleted[candidate] = False
    lost_gain = 0.0
    for position in range(
        candidates.matches.offsets[candidate], candidates.matches.offsets[candidate + 1]
    ):
        match = candidates.matches.values[position]
        state.match_deletion_counts[match] -= 1
        if state.match_deletion_counts[match] == 0:
            quota = candidates.quota_of_match[match]
            state.shortfalls[quota] += 1
            lost_gain += state.multipliers[quota] if state.shortfalls[quota] > 0 else 0.0
    return lost_gain


@subroutine
def _update_multipliers(
    candidates: Candidates, state: SearchState, parameters: SweepParameters, candidate: int
) -> None:
    """Raise the multipliers of the candidate's unsatisfied quotas, and lower the others."""
    for position in range(
        candidates.matches.offsets[candidate], candidates.matches.offsets[candidate + 1]
    ):
        quota = candidates.quota_of_match[candidates.matches.values[position]]
        if state.shortfalls[quota] > 0:
            state.multipliers[quota] *= 1 + parameters.growth_rate * state.update_fractions[quota]
        else:
            state.multipliers[quota] /= 1 + parameters.decay_rate * state.update_fractions[quota]


@subroutine
def _find_nth_deleted_candidate(state: SearchState, candidate: int, skip_count: int) -> int:
    """Return the deleted candidate that follows `skip_count` others, starting at `candidate`."""
    while skip_count or not state.is_deleted[candidate]:
        skip_count -= state.is_deleted[candidate]
        candidate += 1
    return candidate
