"""Mining when sites have different items for the same keys. Baskets are joined on shares."""

from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from typing import Any

import numpy as np
import polars as pl

from ppdm_duck.errors import DataError, OptionError, TooLargeError
from ppdm_duck.io.columns import ColumnOptions
from ppdm_duck.io.source_reader import open_source
from ppdm_duck.kernels.candidate_counting import build_tid_bitsets
from ppdm_duck.kernels.ragged import Int32Array
from ppdm_duck.parties.mining.baskets import SiteBaskets, read_site_baskets
from ppdm_duck.parties.mining.miner import SecureMiner
from ppdm_duck.parties.mining.task import MiningTask, PatternTables
from ppdm_duck.parties.mpc.broadcast import broadcast_size, broadcast_strings
from ppdm_duck.parties.mpc.channel import create_malformed_error
from ppdm_duck.parties.mpc.circuits import is_negative
from ppdm_duck.parties.mpc.counting import BYTES_PER_AND, BYTES_PER_MATRIX_COLUMN, count_supports
from ppdm_duck.parties.mpc.oblivious_join import (
    KEY_BYTES_PER_COMPARATOR,
    MAX_KEYS_PER_SITE,
    ROW_BYTES_PER_COMPARATOR,
    ObliviousJoin,
    check_key_type,
    estimate_comparator_count,
)
from ppdm_duck.parties.mpc.party import Party
from ppdm_duck.parties.mpc.roster import Roster
from ppdm_duck.parties.mpc.secret_sharing import PackedBits, RingArray, to_ring, transpose_bits
from ppdm_duck.parties.task import format_bytes


@dataclass(frozen=True, kw_only=True)
class VerticalMiningTask(MiningTask):
    """Mining over the full outer join of the sites' baskets."""

    def read_data(self, data: Any, **read_options: Any) -> SiteBaskets:
        source = open_source(data, ColumnOptions(**read_options))
        if not source.columns.basket_columns:
            raise OptionError("basket must name the key column that joins the sites; got none.")
        for column_name in source.columns.basket_columns:
            check_key_type(column_name, source.schema[column_name])
        site_data = read_site_baskets(source)
        if max(site_data.baskets.size, len(site_data.items)) > MAX_KEYS_PER_SITE:
            raise TooLargeError(
                f"A site has {site_data.baskets.size:,} keys and {len(site_data.items):,} items; "
                f"the limit for each is {MAX_KEYS_PER_SITE:,}. Agree on a sample of the keys."
            )
        return site_data

    def describe_traffic(self, roster: Roster, site_data: SiteBaskets) -> str:
        site_count = len(roster.sites)
        key_comparators = estimate_comparator_count([site_data.baskets.size] * site_count)
        item_comparators = estimate_comparator_count([len(site_data.items)] * site_count)
        row_count = site_count * site_data.baskets.size
        join_bytes = (key_comparators + item_comparators) * KEY_BYTES_PER_COMPARATOR
        item_bytes = (
            key_comparators * ROW_BYTES_PER_COMPARATOR / 8 + row_count * BYTES_PER_MATRIX_COLUMN
        )
        return (
            f"If the other sites are of this one's size, expect {format_bytes(join_bytes)} of "
            f"traffic among all parties to join the rows, up to {format_bytes(item_bytes)} for "
            f"each frequent item, and {format_bytes(3 * row_count * BYTES_PER_AND)} for each "
            "candidate of three items that spans sites."
        )

    def run_protocol(self, party: Party, site_data: SiteBaskets) -> PatternTables:
        item_counts = broadcast_size(
            party, len(site_data.items), "each site's number of items", MAX_KEYS_PER_SITE
        )
        _check_items_disjoint(party, site_data.items, item_counts)
        row_counts = broadcast_size(
            party, site_data.baskets.size, "each site's number of rows", MAX_KEYS_PER_SITE
        )
        join = ObliviousJoin(party, site_data.key_hashes, row_counts)
        miner = SecureMiner(party, self, join.count_distinct_keys())
        items, item_owners = _find_frequent_items(party, miner, site_data, item_counts)
        baskets = _JoinedBaskets(
            party, site_data.recode_items(items), item_owners, join, row_counts
        )
        return miner.mine_patterns(items, baskets.count_supports)

    def describe_disclosure(self, roster: Roster) -> dict[str, str]:
        sizes = "each site's numbers of customers, of items and of frequent items"
        return self._build_disclosure(
            roster,
            also_to_sites=(
                f" Which site has each frequent item, and {sizes}. Not which customers are common."
            ),
            to_dealer=f"{sizes}, and the numbers of candidates.",
        )


@dataclass
class _JoinedBaskets:
    """The pooled baskets, as one site holds them. `item_owners` has each item's site index."""

    party: Party
    site_data: SiteBaskets
    item_owners: Int32Array
    join: ObliviousJoin
    row_counts: dict[str, int]

    def count_supports(self, candidates: Int32Array) -> RingArray:
        """Return shares of each candidate's count. A site counts its single-site ones locally."""
        owners, counts = self.item_owners[candidates], np.zeros(len(candidates), np.uint64)
        spans_sites = (owners != owners[:, :1]).any(axis=1)
        local_counts = self.site_data.count_supports(candidates[~spans_sites])
        counts[~spans_sites] = self.party.share_sum(local_counts)
        if spans_sites.any():
            # Ordering items by site gives few distinct prefixes and last items, so less traffic.
            order = np.argsort(owners[spans_sites], axis=1, kind="stable")
            reordered = np.take_along_axis(candidates[spans_sites], order, axis=1)
            counts[spans_sites] = count_supports(self.party, self._item_columns, reordered)
        return counts

    @cached_property
    def _item_columns(self) -> PackedBits:
        """Shares of each item's bitset over the joined rows."""
        baskets, item_count = self.site_data.baskets, len(self.item_owners)
        bitsets = build_tid_bitsets(baskets, np.arange(item_count, dtype=np.int32), item_count)
        local_rows = transpose_bits(bitsets.astype("<u8").view(np.uint8))[: baskets.size]
        rows_by_site = {
            site: self.party.share_input(site, local_rows, (count, local_rows.shape[1]), np.uint8)
            for site, count in self.row_counts.items()
        }
        return transpose_bits(self.join.outer_join(rows_by_site))


def _check_items_disjoint(party: Party, items: pl.Series, item_counts: dict[str, int]) -> None:
    """Reject an item that occurs at two sites, since each would count only its own part of it.

    An oblivious join on hashes of the item names detects one, without opening any name.
    """
    hashes = b"".join(sha256(item.encode()).digest()[:8] for item in items.cast(pl.String))
    join = ObliviousJoin(party, np.sort(np.frombuffer(hashes, "<u8")), item_counts)
    total_count = party.share_constant(to_ring(sum(item_counts.values())))
    has_duplicate = is_negative(party, join.count_distinct_keys() - total_count)
    if party.open(has_duplicate, "whether any item is at two sites").any():
        raise DataError(
            "Two sites have an item of the same name. Each item must belong to one site: "
            "prefix the items with the site's name."
        )


def _find_frequent_items(
    party: Party, miner: SecureMiner, site_data: SiteBaskets, item_counts: dict[str, int]
) -> tuple[pl.Series, Int32Array]:
    """Return all sites' frequent items, sorted, and each one's site index.

    An infrequent item is disclosed to no other site.
    """
    local_items = site_data.items
    counts = site_data.count_supports(np.arange(len(local_items), dtype=np.int32).reshape(-1, 1))
    is_frequent = {
        site: party.open(
            miner.is_frequent(party.share_input(site, counts, (item_count,))),
            "whether each of a site's items is frequent",
            recipient=site,
        )
        for site, item_count in item_counts.items()
    }
    local_frequent = local_items.filter(pl.Series(is_frequent[party.name])).cast(pl.String)
    names_by_site = broadcast_strings(party, local_frequent.to_list(), "the frequent items")
    is_text = int(len(local_items) > 0 and local_items.dtype == pl.String)
    is_text_by_site = broadcast_size(party, is_text, "whether each site's items are text", 1)
    dtype = pl.String if any(is_text_by_site.values()) else pl.Int64
    item_lists = [
        pl.Series("item", names, pl.String).cast(dtype, strict=False)
        for names in names_by_site.values()
    ]
    for site, site_items in zip(names_by_site, item_lists, strict=True):
        if site_items.has_nulls():
            raise create_malformed_error(site)
    items = pl.concat(item_lists)
    order = items.arg_sort()
    owners = np.repeat(np.arange(len(item_lists), dtype=np.int32), list(map(len, item_lists)))
    return items[order], owners[order.to_numpy()]
