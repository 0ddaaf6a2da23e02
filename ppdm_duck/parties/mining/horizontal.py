"""Mining when sites have different baskets. Each counts locally, and counts are added on shares."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import polars as pl

from ppdm_duck.errors import DataError, OptionError, TooLargeError
from ppdm_duck.io import paths, text
from ppdm_duck.io.columns import ITEM, ColumnOptions, resolve_column_name
from ppdm_duck.io.source_reader import open_source
from ppdm_duck.parties.mining.baskets import SiteBaskets, cast_to_common_type, read_site_baskets
from ppdm_duck.parties.mining.miner import COUNT_BITS, SecureMiner, estimate_bytes_per_test
from ppdm_duck.parties.mining.task import MiningTask, PatternTables
from ppdm_duck.parties.mpc.party import Party
from ppdm_duck.parties.mpc.roster import Roster
from ppdm_duck.parties.mpc.secret_sharing import to_ring
from ppdm_duck.parties.task import format_bytes, reject_two_sites


@dataclass(frozen=True, kw_only=True)
class HorizontalMiningTask(MiningTask):
    """Mining over the public list `items`. `from_terms` sorts it, or reads it if it is a path."""

    items: Sequence[int] | Sequence[str] | str = ()

    @classmethod
    def from_terms(cls, terms: dict[str, Any], base_directory: Path) -> Self:
        items = terms.get("items", ())
        public_items = _load_items(base_directory / items if isinstance(items, str) else items)
        return replace(cls(**terms), items=public_items.to_list())

    @cached_property
    def item_series(self) -> pl.Series:
        """`items` as a series."""
        return pl.Series("item", self.items)

    def validate_terms(self, roster: Roster) -> None:
        super().validate_terms(roster)
        if self.reveals_supports:
            reject_two_sites(roster, "reveal='supports'", "Omit reveal, or add a site.")

    def read_data(self, data: Any, **read_options: Any) -> SiteBaskets:
        site_data = read_site_baskets(open_source(data, ColumnOptions(**read_options)))
        if len(site_data.items) and site_data.items.dtype == pl.String != self.item_series.dtype:
            raise DataError(
                "A site's items are text, but the option items lists integers. List them as text."
            )
        return site_data.recode_items(self.item_series)

    def describe_traffic(self, roster: Roster, site_data: SiteBaskets) -> str:
        candidate_bytes = estimate_bytes_per_test(self.min_support) + 8 * (len(roster.sites) - 2)
        return (
            f"Expect {format_bytes(candidate_bytes * len(self.items))} of traffic among all "
            f"parties for the {len(self.items):,} items, then "
            f"{format_bytes(candidate_bytes * 1e6)} for each million candidates."
        )

    def run_protocol(self, party: Party, site_data: SiteBaskets) -> PatternTables:
        max_basket_count = (2**COUNT_BITS - 1) // len(party.roster.sites)
        if site_data.baskets.size > max_basket_count:
            raise TooLargeError(
                f"A site exceeds the limit of {max_basket_count:,} baskets. Use a sample."
            )
        miner = SecureMiner(party, self, party.share_sum(to_ring(site_data.baskets.size)))
        return miner.mine_patterns(
            site_data.items,
            lambda candidates: party.share_sum(site_data.count_supports(candidates)),
        )

    def describe_disclosure(self, roster: Roster) -> dict[str, str]:
        return self._build_disclosure(roster, to_dealer="the number of candidates of each length.")


def _load_items(items: Any) -> pl.Series:
    """Return the sorted, distinct items of a collection, or of the column `item` of a file."""
    if isinstance(items, str | Path):
        items = _read_item_file(Path(items).expanduser())
    try:
        series = items if isinstance(items, pl.Series) else pl.Series(list(items))
    except TypeError, OverflowError:
        raise OptionError("items must be a list of integers or a list of strings.") from None
    if (series := series.drop_nulls()).is_empty():
        raise OptionError("items must list the public items that the sites agree on; got none.")
    return cast_to_common_type(series).unique().sort()


def _read_item_file(path: Path) -> pl.Series:
    with paths.translate_read_errors(paths.expand_paths(path)):
        is_parquet = paths.is_parquet(path)
        rows = pl.read_parquet(path, glob=False) if is_parquet else text.read_table(path, [ITEM])
    return rows[resolve_column_name(ITEM, rows.columns)]
