"""One annealing run: sweeps with a decreasing smoothing width, then a repair of the quotas."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ppdm_duck.kernels.local_search.at_risk import AtRiskItemsets
from ppdm_duck.kernels.local_search.candidates import Candidates
from ppdm_duck.kernels.local_search.loss import compute_itemset_penalty, create_loss_state
from ppdm_duck.kernels.local_search.problem import DeletionProblem
from ppdm_duck.kernels.local_search.sweep import (
    RANDOM_MODULUS,
    SearchState,
    SweepParameters,
    run_sweep,
)
from ppdm_duck.kernels.ragged import Int64Array
from ppdm_duck.kernels.threads import StopFlag

FINAL_WIDTH = 0.002
"""The smoothing width at the end of annealing, as a fraction of a class's maximum reduction."""
STEP_WEIGHT_EXPONENT = 4
"""The weight of the exact step loss is the completed fraction of the sweeps to this power.

It stays low early in a chain, because the step loss has no gradient.
"""
SWAP_PROBABILITY = 0.7
"""In a basket that has a deletion, the probability of proposing a swap, not a further deletion."""
MAX_SHUFFLE_BLOCKS = 2**12
"""Baskets are shuffled in at most this many contiguous blocks, for sequential memory access."""
MULTIPLIER_STEP_SIZE = 6.0
"""The change in a multiplier's logarithm during the first sweep, times `sqrt(sweep_count)`."""
TOTAL_COST_WEIGHT = 10.0
"""Sets `cost_weight`, the objective value of a maximum-cost deletion.

It is the penalty of this many lost itemsets, divided by the sum of the required reductions.
"""
MAX_DELETION_WEIGHT = 0.02
"""The maximum weight of one deletion, as a fraction of one lost itemset."""
INITIAL_MULTIPLIER_FRACTION = 0.01
"""The fraction of the maximum loss that is divided among the required reductions.

Each multiplier starts at one reduction's share plus `cost_weight`.
"""
REPAIR_GROWTH_RATES = tuple(0.1 * 1.5**index for index in range(14))
"""The `growth_rate` of each repair sweep. It starts low, so cheap candidates are deleted first."""


class ChainResult(NamedTuple):
    """The solution of one chain. `is_deleted` has one element for each candidate."""

    lost_count: int
    cost: float
    is_deleted: NDArray[np.bool_]


class Chain:
    """One annealing run, with its own state and random generator."""

    def __init__(
        self,
        problem: DeletionProblem,
        candidates: Candidates,
        at_risk: AtRiskItemsets,
        rng: np.random.Generator,
        stop_flag: StopFlag,
    ) -> None:
        self.candidates = candidates
        self.at_risk = at_risk
        self.rng = rng
        self.stop_flag = stop_flag
        self.basket_lengths = np.diff(problem.baskets.offsets)[candidates.baskets].astype(np.int32)

        penalty_per_reduction = compute_itemset_penalty(at_risk) / int(
            problem.required_reductions.sum()
        )
        self.cost_weight = min(
            TOTAL_COST_WEIGHT * penalty_per_reduction,
            MAX_DELETION_WEIGHT * compute_itemset_penalty(at_risk),
        )
        initial_multiplier = (
            self.cost_weight
            + INITIAL_MULTIPLIER_FRACTION * at_risk.weights.sum() * penalty_per_reduction
        )
        candidate_counts = np.diff(problem.supporting_baskets.offsets) * np.diff(
            problem.secrets.offsets
        )
        self.loss = create_loss_state(at_risk)
        self.state = SearchState(
            is_deleted=np.zeros(len(candidates.items), np.bool_),
            # A basket of single-item secrets allows no deletion at first, so that it is not
            # emptied needlessly. `run` increases its limit if a shortfall remains.
            max_deletions=self.basket_lengths * ~candidates.can_become_empty,
            match_deletion_counts=np.zeros(len(candidates.quota_of_match), np.int32),
            shortfalls=problem.required_reductions.astype(np.int64),
            multipliers=np.full(len(problem.required_reductions), initial_multiplier, np.float64),
            update_fractions=1 / np.maximum(candidate_counts, 1),
            victim_rows=np.zeros(self.basket_lengths.max() + 1, np.int32),
        )

    def run(self, sweep_count: int, initial_width: float) -> ChainResult:
        """Anneal, then repair, to satisfy every satisfiable quota with no redundant deletion.

        Only a basket of single-item secrets can become empty. Emptying any other basket would
        include a redundant deletion.
        """
        for sweep_index in range(sweep_count):
            progress = sweep_index / sweep_count
            step_size = MULTIPLIER_STEP_SIZE * ((1 - progress) / sweep_count) ** 0.5
            self._run_sweep(
                width=initial_width * (FINAL_WIDTH / initial_width) ** progress,
                step_weight=progress**STEP_WEIGHT_EXPONENT,
                growth_rate=step_size,
                decay_rate=step_size,
                swap_probability=SWAP_PROBABILITY,
            )
        for growth_rate in REPAIR_GROWTH_RATES:
            if self._has_shortfall():
                self._run_sweep(growth_rate=growth_rate)
        self._force_feasibility()
        # Baskets that can become empty are edited only if a shortfall remains: first down to one
        # item, and then until they are empty.
        for max_deletions in (
            self.basket_lengths - self.candidates.can_become_empty,
            self.basket_lengths,
        ):
            if self._has_shortfall() and self.candidates.can_become_empty.any():
                self.state.max_deletions[:] = max_deletions
                self._force_feasibility()
        return ChainResult(
            lost_count=int(self.at_risk.weights[self.loss.slacks < 0].sum()),
            cost=float(self.candidates.costs.sum(where=self.state.is_deleted, dtype=np.float64)),
            is_deleted=self.state.is_deleted,
        )

    def _force_feasibility(self) -> None:
        """With infinite multipliers, sweep to satisfy the quotas and again to undo redundancy."""
        self.state.multipliers[:] = np.inf
        if self._has_shortfall():
            self._run_sweep()
        self._run_sweep()

    def _has_shortfall(self) -> bool:
        return bool((self.state.shortfalls > 0).any())

    def _run_sweep(
        self,
        *,
        width: float = FINAL_WIDTH,
        step_weight: float = 1.0,
        growth_rate: float = 0.0,
        decay_rate: float = 0.0,
        swap_probability: float = 0.0,
    ) -> None:
        parameters = SweepParameters(
            width=width,
            step_weight=step_weight,
            cost_weight=self.cost_weight,
            growth_rate=growth_rate,
            decay_rate=decay_rate,
            swap_probability=swap_probability,
            basket_order=self._shuffle_baskets(),
            random_state=int(self.rng.integers(1, RANDOM_MODULUS)),
        )
        run_sweep(self.candidates, self.at_risk, self.state, self.loss, parameters, self.stop_flag)

    def _shuffle_baskets(self) -> Int64Array:
        """Return a new basket order, shuffled in blocks.

        Restoring a candidate can create a shortfall, which deletions in the next baskets visited
        remove. With a fixed order, a deletion could therefore move only to a nearby basket.
        """
        basket_count = len(self.candidates.baskets)
        block_length = -(-basket_count // MAX_SHUFFLE_BLOCKS)
        block_starts = self.rng.permutation(np.arange(0, basket_count, block_length))
        baskets: Int64Array = np.add.outer(block_starts, np.arange(block_length)).ravel()
        return baskets[baskets < basket_count]
