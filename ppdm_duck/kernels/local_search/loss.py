"""The smoothed loss function, and its change under a move in one basket.

The exact loss is a step function: an itemset's loss is 0 until its slack becomes negative. That
gives the search no gradient, so the step is smoothed into a ramp whose width is annealed toward
zero. Loops over the 64 lanes of a word are branch-free, so that they are vectorized.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ppdm_duck.kernels.compiler import subroutine
from ppdm_duck.kernels.local_search.at_risk import AtRiskItemsets
from ppdm_duck.kernels.ragged import Int32Array

FREQUENT_SIDE_STEEPNESS = np.float32(3)
"""Marginal loss decays this much faster at positive slack, which favors restoring lost itemsets."""
MAX_LOSS_PER_WORD = 2**30
"""Losses are integers, so their sums are order-independent. A word's sum must fit in 32 bits."""


class LossState(NamedTuple):
    """By word and lane, the state of each class of at-risk itemsets under the current solution."""

    slacks: Int32Array
    """The remaining slack. The class is lost if this is negative."""
    penalties: NDArray[np.float32]
    """The loss incurred if the class is lost."""
    slopes: NDArray[np.float32]
    """The slope of its ramp at the support threshold."""
    marginal_losses: Int32Array
    """The increase in loss if its support decreases by one."""
    marginal_gains: Int32Array
    """The decrease in loss if its support increases by one."""


class Move(NamedTuple):
    """A change to one basket. Items are rows of `AtRiskItemsets.item_bitsets`; row 0 means none."""

    basket: int
    restored_row: int
    deleted_row: int
    victim_rows: Int32Array
    """The rows of the items that stay deleted, terminated by 0."""


def compute_itemset_penalty(at_risk: AtRiskItemsets) -> float:
    """Return the loss for one lost itemset, scaled so that no word exceeds `MAX_LOSS_PER_WORD`."""
    return MAX_LOSS_PER_WORD / float(at_risk.weights.sum(axis=1).max(initial=1))


def create_loss_state(at_risk: AtRiskItemsets) -> LossState:
    """Create the state before any deletion. Call `set_smoothing` before using it."""
    return LossState(
        slacks=at_risk.slacks.copy(),
        penalties=(at_risk.weights * compute_itemset_penalty(at_risk)).astype(np.float32),
        slopes=np.zeros(at_risk.slacks.shape, np.float32),
        marginal_losses=np.zeros_like(at_risk.slacks),
        marginal_gains=np.zeros_like(at_risk.slacks),
    )


@subroutine
def set_smoothing(
    at_risk: AtRiskItemsets, loss: LossState, width: float, step_weight: float
) -> None:
    """Set each ramp's slope to `1 / (1 + width * max_reduction)`, and update the marginals.

    Each marginal weights the exact step loss by `step_weight` and the ramp by `1 - step_weight`.
    """
    for word in range(len(loss.slacks)):
        for lane in range(64):
            loss.slopes[word, lane] = 1 / (1 + width * at_risk.max_reductions[word, lane])
        _update_marginals(loss, word, step_weight)


@subroutine
def compute_loss_delta(at_risk: AtRiskItemsets, loss: LossState, move: Move) -> int:
    """Return the change in loss that `move` would cause."""
    total = 0
    for position in range(
        at_risk.exposed.offsets[move.basket], at_risk.exposed.offsets[move.basket + 1]
    ):
        word, decremented, incremented = _find_support_changes(at_risk, move, position)
        if decremented:
            total += _sum_lanes(loss.marginal_losses, word, decremented)
        if incremented:
            total -= _sum_lanes(loss.marginal_gains, word, incremented)
    return total


@subroutine
def apply_move(at_risk: AtRiskItemsets, loss: LossState, move: Move, step_weight: float) -> None:
    """Update the slacks and marginal losses of the classes whose support `move` changes."""
    for position in range(
        at_risk.exposed.offsets[move.basket], at_risk.exposed.offsets[move.basket + 1]
    ):
        word, decremented, incremented = _find_support_changes(at_risk, move, position)
        if decremented | incremented:
            for lane in range(64):
                loss.slacks[word, lane] += _get_bit(incremented, lane) - _get_bit(decremented, lane)
            _update_marginals(loss, word, step_weight)


@subroutine
def _find_support_changes(
    at_risk: AtRiskItemsets, move: Move, position: int
) -> tuple[int, np.uint64, np.uint64]:
    """Return a word's index, and masks of the classes whose support decreases and increases."""
    word, intact = at_risk.exposed.word_indices[position], at_risk.exposed.bits[position]
    victim_index = 0
    while move.victim_rows[victim_index]:
        intact &= ~at_risk.item_bitsets[move.victim_rows[victim_index], word]
        victim_index += 1
    has_restored = at_risk.item_bitsets[move.restored_row, word]
    has_deleted = at_risk.item_bitsets[move.deleted_row, word]
    return word, intact & has_deleted & ~has_restored, intact & has_restored & ~has_deleted


@subroutine
def _update_marginals(loss: LossState, word: int, step_weight: float) -> None:
    for lane in range(64):
        slack, slope = np.float32(loss.slacks[word, lane]), loss.slopes[word, lane]
        penalty, blend = loss.penalties[word, lane], np.float32(step_weight)
        loss.marginal_losses[word, lane] = np.int32(
            penalty * _compute_marginal_fraction(slack, slope, blend)
        )
        loss.marginal_gains[word, lane] = np.int32(
            penalty * _compute_marginal_fraction(slack + np.float32(1), slope, blend)
        )


@subroutine
def _compute_marginal_fraction(
    slack: np.float32, slope: np.float32, step_weight: np.float32
) -> np.float32:
    """Return the fraction of a class's penalty that one support decrement costs at `slack`."""
    one = np.float32(1)
    distance = one + slope * max(FREQUENT_SIDE_STEEPNESS * slack, -slack)
    step = step_weight if slack == 0 else np.float32(0)
    return step + (one - step_weight) * slope / (distance * distance)


@subroutine
def _sum_lanes(values: Int32Array, word: int, mask: np.uint64) -> int:
    """Sum the lanes of `values[word]` that are set in `mask`."""
    total = np.int32(0)
    for lane in range(64):
        value = values[word, lane]
        total = np.int32(total + (value if _get_bit(mask, lane) else np.int32(0)))
    return int(total)


@subroutine
def _get_bit(mask: np.uint64, lane: int) -> np.int32:
    return np.int32((mask >> np.uint64(lane)) & np.uint64(1))
