"""The simulated sites of a published protocol, and the level-wise mining that most of them use."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple, TypedDict

import numpy as np
import polars as pl

from ppdm_duck.errors import DataError, OptionError, TooLargeError
from ppdm_duck.io.columns import ColumnOptions, Layout, Names
from ppdm_duck.io.source_reader import open_source
from ppdm_duck.kernels.list_columns import ItemDecoder
from ppdm_duck.kernels.ragged import NO_ITEM, Int32Array, Int64Array, RaggedArray, compute_offsets
from ppdm_duck.mining.frequent_itemsets import FrequentItemsets
from ppdm_duck.mining.levelwise import CandidateCounter, CandidateResult, mine_levels
from ppdm_duck.options import parse_options
from ppdm_duck.parties.in_process import SiteTables, build_roster
from ppdm_duck.parties.mining.baskets import SiteBaskets, read_site_baskets
from ppdm_duck.parties.mining.vertical import VerticalMiningTask
from ppdm_duck.parties.mpc.secret_sharing import BoolArray
from ppdm_duck.parties.patterns import PatternQuery
from ppdm_duck.parties.published.transcript import ProtocolResult, Transcript
from ppdm_duck.validation import Proportion

Itemset = tuple[int, ...]

_READ_OPTIONS = ("basket", "item", "layout")
# The limits are low because the transcript keeps every message.
MAX_SITES = 8
MAX_BASKETS = 20_000
MAX_ITEMS = 1_000
MAX_PATTERNS = 20_000  # candidates of all lengths, rules to test, or closed patterns


class ProtocolOptions(TypedDict, total=False):
    """The options of every protocol. They have the same meaning as in `ppdm.rules`."""

    basket: Names | None
    item: Names
    layout: Layout | None
    min_support: Proportion | None
    min_count: int | None
    min_confidence: Proportion | None
    max_len: int | None


class VerticalPartition(NamedTuple):
    """One site's items, over the common row numbering that the papers assume.

    Attributes:
        owns_item: Whether each item belongs to the site.
        has_row: Whether the site has each row's key.
        columns: A matrix `[item, row]`. Other sites' items are all true, so an AND ignores them.
    """

    owns_item: BoolArray
    has_row: BoolArray
    columns: BoolArray

    def match_rows(self, candidates: Int32Array) -> BoolArray:
        """Return `[candidate, row]`: whether the row has all of this site's candidate items."""
        return np.asarray(self.columns[candidates].all(axis=1))


def check_limit(count: int, limit: int, unit: str) -> None:
    """Raise `TooLargeError` if `count` exceeds `limit`."""
    if count > limit:
        raise TooLargeError(
            f"This published protocol is limited to {limit:,} {unit}; got at least {count:,}. "
            "Use less data, or ppdm.parties.horizontal or ppdm.parties.vertical."
        )


def to_decoder_input(itemsets: Sequence[Itemset], decoder: ItemDecoder) -> RaggedArray:
    """Convert itemsets to the ragged array that a mining kernel would pass to `decoder`."""
    codes = np.fromiter(chain.from_iterable(itemsets), np.int32)
    return RaggedArray(
        compute_offsets(np.fromiter(map(len, itemsets), np.int64)), decoder.labels[codes]
    )


class Simulation:
    """The state of one run of a published protocol.

    Attributes:
        items: The sorted items of all sites, which are public.
        sites: Each site's baskets, with codes that index `items`.
        basket_count: The pooled number of baskets.
        site_sizes: Each site's number of baskets, as a column vector.
        query: The mining options.
        min_count: The threshold as a number of pooled baskets.
        transcript: The messages sent so far.
    """

    def __init__(
        self, sites: SiteTables, options: ProtocolOptions, *, is_vertical: bool = False
    ) -> None:
        values: dict[str, Any] = dict(options)
        read_options = {name: values.pop(name) for name in _READ_OPTIONS if name in values}
        query = parse_options(PatternQuery, values)
        site_names = build_roster(sites).sites
        check_limit(len(site_names), MAX_SITES, "sites")
        read_table = VerticalMiningTask().read_data if is_vertical else _read_horizontal_site
        tables = sites.values() if isinstance(sites, Mapping) else sites
        site_data = [read_table(table, **read_options) for table in tables]
        if len({site.items.dtype for site in site_data if len(site.items)}) > 1:
            raise DataError(
                "Items are text at some sites and integers at others. Cast them to one type."
            )
        item_lists = [site.items for site in site_data if len(site.items)] or [site_data[0].items]
        self.items = pl.concat(item_lists).unique().sort()
        if is_vertical and len(self.items) < sum(map(len, item_lists)):
            raise DataError(
                "Two sites have an item of the same name. Each item must belong to one site: "
                "prefix the items with the site's name."
            )
        key_hashes = np.concatenate([site.key_hashes for site in site_data])
        self._distinct_key_hashes = np.unique(key_hashes)
        self.basket_count = len(self._distinct_key_hashes if is_vertical else key_hashes)
        check_limit(len(self.items), MAX_ITEMS, "items")
        check_limit(self.basket_count, MAX_BASKETS, "baskets")
        self.query: PatternQuery = query
        self.min_count = self.query.compute_min_count(self.basket_count)
        self.sites = [site.recode_items(self.items) for site in site_data]
        self.site_sizes = np.array([[site.baskets.size] for site in site_data])
        self.transcript = Transcript(site_names)

    def check_site_count(self, minimum: int, maximum: int = MAX_SITES) -> None:
        """Reject a number of sites that the protocol does not support."""
        if not minimum <= len(self.sites) <= maximum:
            expected = minimum if minimum == maximum else f"at least {minimum}"
            raise OptionError(f"This protocol requires {expected} sites; got {len(self.sites)}.")

    @cached_property
    def vertical_partitions(self) -> list[VerticalPartition]:
        """Each site's baskets as a Boolean matrix. Only for vertical protocols."""
        return [self._build_partition(site) for site in self.sites]

    def count_locally(self, itemsets: Sequence[Itemset]) -> Int64Array:
        """Return `counts[site, itemset]` for itemsets of any lengths."""
        lengths = np.array([len(itemset) for itemset in itemsets])
        counts = np.zeros((len(self.sites), len(itemsets)), np.int64)
        for length in np.unique(lengths):
            indices = np.flatnonzero(lengths == length).tolist()
            candidates = np.array([itemsets[index] for index in indices], np.int32)
            counts[:, indices] = [site.count_supports(candidates) for site in self.sites]
        return counts

    def apply_threshold(self, counts: Int64Array) -> CandidateResult:
        """Compare plaintext counts with `min_count`."""
        return CandidateResult(counts >= self.min_count, counts[counts >= self.min_count])

    def mine_itemsets(self, test_candidates: CandidateCounter) -> FrequentItemsets:
        """Run the level-wise miner, with a protocol that tests each level's candidates."""
        candidate_count = 0

        def test_within_limit(candidates: Int32Array) -> CandidateResult:
            nonlocal candidate_count
            candidate_count += len(candidates)
            check_limit(candidate_count, MAX_PATTERNS, "candidates")
            return test_candidates(candidates)

        levels = list(mine_levels(len(self.items), test_within_limit, self.query.max_len))
        return FrequentItemsets.from_levels(levels, self.items, self.basket_count)

    def mine_patterns(self, test_candidates: CandidateCounter) -> ProtocolResult:
        """Run `mine_itemsets`, and derive any rules from the plaintext counts."""
        frequent = self.mine_itemsets(test_candidates)
        itemsets, rules = self.query.build_itemsets(frequent), self.query.build_rules(frequent)
        return ProtocolResult(itemsets, rules, self.items, self.transcript)

    def _build_partition(self, site: SiteBaskets) -> VerticalPartition:
        offsets, codes = site.baskets
        basket_rows = np.searchsorted(self._distinct_key_hashes, site.key_hashes)
        line_rows = np.repeat(basket_rows, np.diff(offsets))
        columns = np.zeros((len(self.items), self.basket_count), np.bool_)
        columns[codes[codes != NO_ITEM], line_rows[codes != NO_ITEM]] = True
        owns_item = np.asarray(columns.any(axis=1))
        has_row = np.isin(self._distinct_key_hashes, site.key_hashes)
        return VerticalPartition(owns_item, has_row, columns | ~owns_item[:, None])


def _read_horizontal_site(data: Any, **read_options: Any) -> SiteBaskets:
    return read_site_baskets(open_source(data, ColumnOptions(**read_options)))
