"""Support counting in SQL for the level-wise miner: each level is a self-join of the previous."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from math import comb

import numpy as np
import polars as pl

from ppdm_duck.counting.baskets import Baskets
from ppdm_duck.counting.threshold import Threshold
from ppdm_duck.engine.steps import Sql, Step, load_materialized, load_view
from ppdm_duck.errors import TooLargeError
from ppdm_duck.kernels.ragged import Int32Array
from ppdm_duck.mining.frequent_itemsets import FrequentItemsets
from ppdm_duck.mining.levelwise import CandidateResult, Level, find_rows, mine_levels

# A level is stored as a row for each itemset and basket that contains it.
MAX_OCCURRENCES = 500_000_000


@dataclass(frozen=True)
class SqlLevel:
    """The frequent itemsets of one length, and the baskets that contain each."""

    frequent: Step
    occurrences: Step
    threshold: Step

    @staticmethod
    def build_first(
        lines: Step, threshold: Step, typed_item: str = "item", sort_key: str = "item"
    ) -> SqlLevel:
        """Return the level of the frequent items.

        `typed_item` is SQL for the item in its own type, and `sort_key` orders the item codes.
        """
        items = load_materialized(
            "backends/mining/frequent_items",
            lines=lines,
            threshold=threshold,
            typed_item=Sql(typed_item),
            item_sort_key=Sql(sort_key),
        )
        return SqlLevel(
            items,
            load_materialized(
                "backends/mining/item_occurrences", lines=lines, frequent_items=items
            ),
            threshold,
        )

    @cached_property
    def next_level(self) -> SqlLevel:
        """The next level, in which an itemset is a `parent` from this level plus an item `code`."""
        extensions = load_view("backends/mining/extensions", itemset_occurrences=self.occurrences)
        frequent = load_materialized(
            "backends/mining/frequent_extensions", extensions=extensions, threshold=self.threshold
        )
        occurrences = load_materialized(
            "backends/mining/itemset_occurrences",
            extensions=extensions,
            frequent_extensions=frequent,
        )
        return SqlLevel(frequent, occurrences, self.threshold)


class _SqlCounter:
    """A counter for `mine_levels` that uploads no candidates: a join finds the few that occur."""

    def __init__(self, fetch_frame: Callable[[Step], pl.DataFrame], first_level: SqlLevel) -> None:
        self._fetch_frame, self._sql_level = fetch_frame, first_level
        self.items = fetch_frame(first_level.frequent).sort("code")
        codes = np.arange(self.items.height, dtype=np.int32).reshape(-1, 1)
        self._last_level = Level(codes, self.items["count"].to_numpy())
        # A perfect extension of an itemset is an item that occurs in all of its baskets.
        self.max_perfect_extensions = 0

    def __call__(self, candidates: Int32Array) -> CandidateResult:
        parents, parent_counts = self._last_level
        assert parent_counts is not None
        if candidates.shape[1] > 1:
            if parent_counts.sum() > MAX_OCCURRENCES:
                raise _create_limit_error(
                    f"{MAX_OCCURRENCES:,} occurrences of itemsets of one length"
                )
            self._sql_level = self._sql_level.next_level
            frequent_rows = self._fetch_frame(self._sql_level.frequent).sort("itemset")
            parent_indices, codes, counts = (
                frequent_rows[name].to_numpy() for name in ("parent", "code", "count")
            )
            self._last_level = Level(np.column_stack([parents[parent_indices], codes]), counts)
            extension_counts = np.bincount(parent_indices[counts == parent_counts[parent_indices]])
            self.max_perfect_extensions = int(extension_counts.max(initial=0))
        is_frequent = np.zeros(len(candidates), np.bool_)
        is_frequent[find_rows(self._last_level.itemsets, candidates)] = True
        return CandidateResult(is_frequent, self._last_level.counts)


def mine_in_sql(
    fetch_frame: Callable[[Step], pl.DataFrame],
    baskets: Baskets,
    threshold: Threshold,
    max_len: int | None,
    limit: int,
) -> FrequentItemsets:
    """Return the frequent itemsets. Only items and counts are fetched from the warehouse."""
    counter = _SqlCounter(
        fetch_frame,
        SqlLevel.build_first(baskets.lines, threshold.build_threshold_step(baskets.count)),
    )
    levels: list[Level] = []
    for level in mine_levels(counter.items.height, counter, max_len):
        levels.append(level)
        # An itemset stays frequent with any subset of its perfect extensions. Counting those
        # subsets detects a combinatorial explosion early.
        extension_count = counter.max_perfect_extensions
        max_added = (
            extension_count if max_len is None else min(extension_count, max_len - len(levels) + 1)
        )
        implied_count = sum(
            comb(extension_count, added_count) for added_count in range(2, max_added + 1)
        )
        if sum(len(mined_level.itemsets) for mined_level in levels) + implied_count > limit:
            raise _create_limit_error(f"{limit:,} itemsets")
    return FrequentItemsets.from_levels(
        levels, counter.items["item"], fetch_frame(baskets.count)["baskets"].item()
    )


def _create_limit_error(limit_description: str) -> TooLargeError:
    return TooLargeError(
        f"Mining exceeds the limit of {limit_description}. Raise min_support or min_count, set "
        "max_len, or mine the closed itemsets of a local copy."
    )
