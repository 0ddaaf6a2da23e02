"""Synthesize baskets that keep a table's non-sensitive itemsets and bound its secrets' counts."""

import numpy as np
import polars as pl

from ppdm_duck.errors import TooLargeError
from ppdm_duck.kernels import mining
from ppdm_duck.kernels.matching import contains_any
from ppdm_duck.kernels.mining.filtering import filter_itemsets, filter_lists
from ppdm_duck.kernels.ragged import Int64Array, RaggedArray
from ppdm_duck.reconstruction import approximation
from ppdm_duck.reconstruction.lattice import Lattice, Lines, split_into_layers
from ppdm_duck.reconstruction.pipeline import count_supports

_UNASSIGNED = -1
"""The basket index of a line that is in no basket."""


def synthesize_table(
    baskets: RaggedArray, secrets: RaggedArray, max_counts: Int64Array, min_count: int, seed: int
) -> Lines:
    """Build as many synthetic baskets as there are real ones, using only support counts.

    Args:
        baskets: The real baskets. None may contain a code twice.
        secrets: The secret itemsets.
        max_counts: For each secret, its maximum count in the result.
        min_count: The count from which an itemset is frequent and should be preserved.
        seed: The random seed.
    """
    rng = np.random.default_rng(seed)
    item_counts = np.bincount(baskets.values)
    is_single_item = np.diff(secrets.offsets) == 1
    secret_items = secrets.values[secrets.offsets[:-1][is_single_item]]
    np.minimum.at(item_counts, secret_items, max_counts[is_single_item])
    lattice = _mine_non_sensitive_lattice(baskets, secrets, min_count, len(item_counts))
    approximation.check_size_limits(lattice)

    # Place the frequent items. Only a secret that consists of those can be bounded at this stage.
    frequent_codes = lattice.items.to_numpy()
    lattice_codes = np.full(len(item_counts), -1, np.int32)
    lattice_codes[frequent_codes] = np.arange(len(frequent_codes))
    recoded_secrets = RaggedArray(secrets.offsets, lattice_codes[secrets.values])
    is_bounded = np.minimum.reduceat(recoded_secrets.values, recoded_secrets.offsets[:-1]) >= 0
    secret_bounds = split_into_layers(
        filter_lists(recoded_secrets, is_bounded), max_counts[is_bounded]
    )
    ghost_bounds = approximation.build_ghost_bounds(lattice, min_count)
    lines = approximation.approximate_table(lattice, ghost_bounds, rng, secret_bounds)
    lines = Lines(lines.basket_indices, frequent_codes[lines.codes])

    item_counts[frequent_codes] = 0
    lines = _add_rare_items(lines, item_counts, baskets.size, rng)
    _enforce_max_counts(lines, secrets, max_counts, baskets.size, rng)
    return _fill_empty_baskets(lines, baskets.size, rng)


def _mine_non_sensitive_lattice(
    baskets: RaggedArray, secrets: RaggedArray, min_count: int, item_count: int
) -> Lattice:
    all_codes = pl.int_range(item_count, dtype=pl.Int32, eager=True)
    index, frequent_codes = mining.index_baskets(baskets, all_codes, min_count)
    try:
        compressed = mining.mine_compressed_itemsets(
            index, min_count, None, approximation.MAX_ITEMSET_COUNT
        )
    except mining.ResultLimitError:
        raise TooLargeError(approximation.TOO_LARGE_MESSAGE) from None
    frequent = mining.expand_itemsets(compressed, frequent_codes.to_numpy(writable=True), 1, None)
    is_sensitive = contains_any(frequent.items, secrets, item_count)
    (offsets, codes), counts = filter_itemsets(frequent, ~is_sensitive)
    items, item_indices = np.unique(codes, return_inverse=True)
    itemsets = RaggedArray(offsets, item_indices.astype(np.int32))
    return Lattice.from_itemsets(itemsets, counts, pl.Series(items), baskets.size)


def _add_rare_items(
    lines: Lines, item_counts: Int64Array, basket_count: int, rng: np.random.Generator
) -> Lines:
    """Assign each item to random baskets, empty ones first. Duplicates in a basket are dropped."""
    item_count = len(item_counts)
    codes = rng.permutation(np.repeat(np.arange(item_count), item_counts))
    lengths = np.bincount(lines.basket_indices, minlength=basket_count)
    empty_baskets = np.flatnonzero(lengths == 0)[: len(codes)]
    random_baskets = rng.integers(basket_count, size=len(codes) - len(empty_baskets))
    basket_indices = np.concatenate([empty_baskets, random_baskets])
    basket_indices, codes = np.divmod(np.unique(basket_indices * item_count + codes), item_count)
    return Lines(np.r_[lines.basket_indices, basket_indices], np.r_[lines.codes, codes])


def _enforce_max_counts(
    lines: Lines,
    secrets: RaggedArray,
    max_counts: Int64Array,
    basket_count: int,
    rng: np.random.Generator,
) -> None:
    """Unassign lines in place until no secret exceeds its bound, at the other counts' expense."""
    item_count = max(int(lines.codes.max(initial=0)) + 1, secrets.value_bound)
    counts = count_supports(lines.group_by_basket(basket_count), secrets, item_count)
    for secret_index in np.flatnonzero(counts > max_counts):
        items = secrets.values[secrets.offsets[secret_index] : secrets.offsets[secret_index + 1]]
        is_match = np.isin(lines.codes, items) & (lines.basket_indices != _UNASSIGNED)
        matching_lines = rng.permutation(np.flatnonzero(is_match))
        _, first_matches, match_counts = np.unique(
            lines.basket_indices[matching_lines], return_index=True, return_counts=True
        )
        # One random line of the secret in each basket that supports it.
        victim_lines = matching_lines[first_matches[match_counts == len(items)]]
        lines.basket_indices[victim_lines[max_counts[secret_index] :]] = _UNASSIGNED


def _fill_empty_baskets(lines: Lines, basket_count: int, rng: np.random.Generator) -> Lines:
    """Move a line into each empty basket, because a recipient would not count an empty one.

    Unassigned lines are moved first, then lines of the shortest baskets.
    """
    order = rng.permutation(len(lines.basket_indices))
    basket_indices, codes = lines.basket_indices[order], lines.codes[order]
    lengths = np.bincount(basket_indices + 1, minlength=basket_count + 1)
    move_costs = np.where(basket_indices == _UNASSIGNED, 0.0, lengths[basket_indices + 1])
    distinct_baskets, first_lines = np.unique(basket_indices, return_index=True)
    move_costs[first_lines[distinct_baskets != _UNASSIGNED]] = np.inf  # Each basket keeps a line.
    empty_baskets = np.flatnonzero(lengths[1:] == 0)[: np.isfinite(move_costs).sum()]
    basket_indices[np.argsort(move_costs, kind="stable")[: len(empty_baskets)]] = empty_baskets
    is_assigned = basket_indices != _UNASSIGNED
    return Lines(np.unique(basket_indices[is_assigned], return_inverse=True)[1], codes[is_assigned])
