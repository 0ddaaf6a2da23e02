"""Ootaki and Yamamoto's tournament, in which pairs of sites merge their closed patterns."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, pairwise

import numpy as np

from ppdm_duck.kernels.ragged import NO_ITEM, RaggedArray
from ppdm_duck.parties.published.circuits import evaluate_and
from ppdm_duck.parties.published.simulation import Itemset, Simulation, check_limit
from ppdm_duck.parties.published.transcript import Transcript
from ppdm_duck.parties.published.zdds import (
    Zdd,
    build_zdd,
    find_closed_patterns,
    list_patterns,
    merge_closed_patterns,
    use_universe,
)

DUMMY_ITEM_COUNT = 10  # with codes below the real items, and as many above them
MAX_BASKETS = 1_000
MAX_TRUTH_TABLE_ITEMS = 16
MAX_PATTERN_PAIRS = 250_000  # with vertical dummies, every pair has a distinct intersection


def run_tournament(simulation: Simulation, method: str) -> list[Itemset]:
    """Return the pooled closed patterns. Sites pair at random, and the first of each advances."""
    transcript, item_count = simulation.transcript, len(simulation.items)
    check_limit(simulation.basket_count, MAX_BASKETS, "baskets")
    if method == "truth_tables":
        check_limit(item_count, MAX_TRUTH_TABLE_ITEMS, "items")
    site_baskets = [_to_item_sets(site.baskets) for site in simulation.sites]
    with use_universe(range(-DUMMY_ITEM_COUNT, item_count + DUMMY_ITEM_COUNT)):
        # Check the limit on patterns first, because one merge can square their number.
        find_closed_patterns(chain(*site_baskets))
        zdds = dict(zip(transcript.sites, map(find_closed_patterns, site_baskets), strict=True))
        order = np.random.default_rng().permutation(len(zdds))
        remaining_sites = [transcript.sites[index] for index in order]
        while len(remaining_sites) > 1:
            for receiver, sender in zip(remaining_sites[::2], remaining_sites[1::2], strict=False):
                pair = _SitePair(transcript, receiver, sender, item_count)
                merge = {
                    "horizontal_dummies": pair.merge_with_horizontal_dummies,
                    "vertical_dummies": pair.merge_with_vertical_dummies,
                    "truth_tables": pair.merge_with_truth_tables,
                }[method]
                zdds[receiver] = merge(zdds[receiver], zdds[sender])
            remaining_sites = remaining_sites[::2]
        [last_site] = remaining_sites
        return transcript.broadcast(last_site, "closed patterns", list_patterns(zdds[last_site]))


def insert_horizontally(*pattern_lists: Sequence[Itemset]) -> list[Itemset]:
    """Concatenate the lists, so that each dummy is a separate pattern."""
    return list(chain(*pattern_lists))


def insert_vertically(*pattern_lists: Sequence[Itemset]) -> list[Itemset]:
    """Unite the patterns that have the same index, so that dummies extend real patterns."""
    return [tuple(sorted(chain(*patterns))) for patterns in zip(*pattern_lists, strict=True)]


@dataclass(frozen=True)
class _SitePair:
    """Two sites. Each merge method returns their combined closed patterns to `receiver`."""

    transcript: Transcript
    receiver: str
    sender: str
    item_count: int

    def merge_with_truth_tables(self, *zdds: Zdd) -> Zdd:
        """Compute the union as `not (not P and not Q)`, with one bit per possible pattern.

        The paper has no circuit for the pairwise intersections, so they are derived from the union.
        """
        truth_tables = np.zeros((2, 1 << self.item_count), np.bool_)
        for table, zdd in zip(truth_tables, zdds, strict=True):
            table[[sum(1 << code for code in pattern) for pattern in list_patterns(zdd)]] = True
        in_union = ~evaluate_and(*~truth_tables)
        self.transcript.send(self.sender, self.receiver, "truth table of the union", in_union)
        union = build_zdd(_decode_bitmask(int(bitmask), 0) for bitmask in np.flatnonzero(in_union))
        return merge_closed_patterns(union, union)

    def merge_with_horizontal_dummies(self, *zdds: Zdd) -> Zdd:
        """Merge after adding up to two dummy patterns from each range per real pattern."""
        padded_lists = [
            insert_horizontally(real, *(dummies[: 2 * len(real)] for dummies in dummy_ranges))
            for real, dummy_ranges in zip(
                map(list_patterns, zdds), self._generate_dummies(), strict=True
            )
        ]
        return self._merge_and_remove_dummies(*padded_lists)

    def merge_with_vertical_dummies(self, *zdds: Zdd) -> Zdd:
        """Merge after extending every real pattern by one dummy pattern from each range."""
        check_limit(zdds[0].len() * zdds[1].len(), MAX_PATTERN_PAIRS, "pairs of closed patterns")
        padded_lists = []
        for real, dummy_ranges in zip(
            map(list_patterns, zdds), self._generate_dummies(), strict=True
        ):
            cycled_dummies = [
                [dummies[index % len(dummies)] for index in range(len(real))]
                for dummies in dummy_ranges
            ]
            padded_lists.append(insert_vertically(real, *cycled_dummies))
        return self._merge_and_remove_dummies(*padded_lists)

    def _generate_dummies(self) -> list[list[list[Itemset]]]:
        """Return disjoint dummy patterns as `[site][range]`, for the low and high code ranges."""
        bitmasks = np.random.default_rng().permutation(np.arange(1, 1 << DUMMY_ITEM_COUNT)).tolist()
        return [
            [
                [_decode_bitmask(bitmask, first_code) for bitmask in site_bitmasks]
                for first_code in (-DUMMY_ITEM_COUNT, self.item_count)
            ]
            for site_bitmasks in (bitmasks[::2], bitmasks[1::2])
        ]

    def _merge_and_remove_dummies(
        self, receiver_patterns: list[Itemset], sender_patterns: list[Itemset]
    ) -> Zdd:
        received = self.transcript.send(
            self.sender, self.receiver, "with dummies", sorted(sender_patterns)
        )
        merged = merge_closed_patterns(build_zdd(receiver_patterns), build_zdd(received))
        return merged.meet(build_zdd([range(self.item_count)]))


def _decode_bitmask(bitmask: int, first_code: int) -> Itemset:
    return tuple(first_code + bit for bit in range(bitmask.bit_length()) if bitmask >> bit & 1)


def _to_item_sets(baskets: RaggedArray) -> list[set[int]]:
    codes = baskets.values.tolist()
    return [set(codes[start:end]) - {NO_ITEM} for start, end in pairwise(baskets.offsets)]
