"""Apply randomized response to baskets, and compute its privacy level.

`response.py` describes the two operators and defines the cut.
"""

from math import comb, log
from typing import NamedTuple

import numpy as np

from ppdm_duck.errors import TooLargeError
from ppdm_duck.kernels.ragged import Int64Array, RaggedArray
from ppdm_duck.randomize.response import RandomizedResponse
from ppdm_duck.randomize.secure_random import SecureRandom

MAX_INSERTED_ROWS = 200_000_000


class Privacy(NamedTuple):
    """The largest log-likelihood ratio of any noisy basket under two true baskets.

    Attributes:
        epsilon_per_item: For two true baskets that differ in one item.
        epsilon_per_basket: For any two true baskets.

    Example:
        >>> import ppdm_duck as ppdm
        >>> ppdm.randomize.privacy(["a", "b", "c"], epsilon=2).epsilon_per_basket
        6.0
    """

    epsilon_per_item: float
    epsilon_per_basket: float


def apply_noise(
    baskets: RaggedArray, item_count: int, response: RandomizedResponse, rng: SecureRandom
) -> tuple[Int64Array, Int64Array]:
    """Return the shuffled basket index and the item code of each noisy line, sorted by both.

    No basket may contain a code twice.
    """
    cell_count = baskets.size * item_count
    if cell_count * response.insert_probability > MAX_INSERTED_ROWS:
        raise TooLargeError(
            f"Inserting each of {item_count:,} items into {baskets.size:,} baskets with "
            f"probability {response.insert_probability:.3g} exceeds the limit of "
            f"{MAX_INSERTED_ROWS:,} rows. List fewer items, such as product groups, or lower "
            "that probability."
        )
    basket_indices = np.repeat(np.arange(baskets.size), np.diff(baskets.offsets))
    cut_lines = _draw_cuts(baskets, response, rng)
    # A cell is an index into the flattened matrix of shuffled baskets by items.
    shuffled_indices = rng.draw_permutation(baskets.size)[basket_indices[cut_lines]]
    cut_cells = shuffled_indices * item_count + baskets.values[cut_lines]
    inserted_cells = rng.draw_success_indices(cell_count, response.insert_probability)
    cells = np.sort(np.concatenate([cut_cells, inserted_cells]))
    return np.divmod(cells[np.diff(cells, prepend=-1) > 0], item_count)


def _draw_cuts(baskets: RaggedArray, response: RandomizedResponse, rng: SecureRandom) -> Int64Array:
    """Return the indices into `baskets.values` of the items in each basket's cut."""
    if response.cutoff is None:
        draws = rng.draw_uniform(len(baskets.values))
        return np.flatnonzero(draws < response.compute_cut_probability(1))
    # Selection sampling: take a slot with probability (slots still to take) / (slots left).
    remaining_counts = (rng.draw_uniform(baskets.size) * (response.cutoff + 1)).astype(np.int64)
    lengths = np.diff(baskets.offsets)
    cut_lines = [np.empty(0, np.int64)]
    active_baskets = np.arange(baskets.size)
    for slot in range(lengths.max(initial=0)):
        active_baskets = active_baskets[lengths[active_baskets] > slot]
        draws = rng.draw_uniform(len(active_baskets)) * (response.slot_count - slot)
        selected_baskets = active_baskets[draws < remaining_counts[active_baskets]]
        remaining_counts[selected_baskets] -= 1
        cut_lines.append(baskets.offsets[selected_baskets] + slot)
    return np.concatenate(cut_lines)


def compute_privacy(response: RandomizedResponse, item_count: int) -> Privacy:
    """Return the privacy levels for a public list of `item_count` items.

    They are exact, except that the level per basket is an upper bound for cut-and-paste with
    `item_count < 2 * max_items`.
    """
    if response.cutoff is not None:
        return _compute_cut_and_paste_privacy(response, response.cutoff, item_count)
    retain, insert = response.retain_probability, response.insert_probability
    ratios = retain / insert, (1 - insert) / (1 - retain)  # for a present and an absent item
    larger, smaller = log(max(ratios)), log(min(ratios))
    max_size = min(response.max_items or item_count, item_count)
    per_basket = max_size * larger + min(max_size, item_count - max_size) * smaller
    return Privacy(round(larger, 10), round(per_basket, 10))


def _compute_cut_and_paste_privacy(
    response: RandomizedResponse, cutoff: int, item_count: int
) -> Privacy:
    """Compare likelihoods, which depend only on two counts of a true basket's slots.

    The matrices are indexed by the number of its items that are in the noisy basket, and by its
    number of padding slots.
    """
    slot_count = response.slot_count
    counts, cut_sizes = np.arange(slot_count + 1), range(cutoff + 1)
    binomials = np.array([[comb(n, size) for size in cut_sizes] for n in counts.tolist()], float)
    # Proportional to the probability of one specific cut with so many items and padding slots.
    cut_weights = [
        [1 / binomials[-1, items + pads] if items + pads <= cutoff else 0 for pads in cut_sizes]
        for items in cut_sizes
    ]
    item_weights = binomials / response.insert_probability ** np.array(cut_sizes)
    log_likelihoods = np.log(item_weights @ np.array(cut_weights) @ binomials.T)
    is_feasible = counts[:, None] + counts <= slot_count
    is_feasible &= slot_count - counts <= item_count
    # Adding an item replaces a padding slot, and the item is either in the noisy basket or not.
    can_add_item = is_feasible[:-1, 1:] & is_feasible[:-1, :-1]
    without_item = log_likelihoods[:-1, 1:]
    log_ratios = np.maximum(
        log_likelihoods[1:, :-1] - without_item, without_item - log_likelihoods[:-1, :-1]
    )
    return Privacy(
        float(log_ratios[can_add_item].max()), float(np.ptp(log_likelihoods[is_feasible]))
    )
