"""A site's local baskets, encoded for a job."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from ppdm_duck.counting.tables import read_source
from ppdm_duck.engine.session import open_session
from ppdm_duck.engine.steps import Sql, load_view, sort_rows
from ppdm_duck.errors import DataError
from ppdm_duck.io.source import Source
from ppdm_duck.kernels.candidate_counting import count_candidates
from ppdm_duck.kernels.list_columns import to_ragged_array
from ppdm_duck.kernels.ragged import NO_ITEM, Int32Array, RaggedArray
from ppdm_duck.parties.mpc.oblivious_join import is_integer_or_text
from ppdm_duck.parties.mpc.secret_sharing import RingArray, to_ring


@dataclass(frozen=True)
class SiteBaskets:
    """One site's baskets.

    Attributes:
        baskets: Each basket's item codes, which are indices into `items`.
        items: The item for each code.
        key_hashes: A 64-bit hash of each basket's key. Baskets are sorted by it.
    """

    baskets: RaggedArray
    items: pl.Series
    key_hashes: RingArray

    def count_supports(self, candidates: Int32Array) -> RingArray:
        """Count the local baskets that contain each candidate."""
        return to_ring(count_candidates(self.baskets, len(self.items), candidates))

    def recode_items(self, items: pl.Series) -> SiteBaskets:
        """Return the baskets with codes that index `items`. Unlisted items become `NO_ITEM`."""
        old_items = self.items.cast(items.dtype).to_frame("item")
        new_items = items.to_frame("item").with_row_index("code")
        codes = old_items.join(new_items, on="item", how="left", maintain_order="left")["code"]
        # The extra last entry maps NO_ITEM (-1) to itself.
        code_map = np.append(codes.cast(pl.Int32).fill_null(NO_ITEM).to_numpy(), np.int32(NO_ITEM))
        baskets = RaggedArray(self.baskets.offsets, code_map[self.baskets.values])
        return SiteBaskets(baskets, items, self.key_hashes)


def read_site_baskets(source: Source) -> SiteBaskets:
    """Read and encode the baskets of `source`."""
    baskets = read_source(source).baskets
    hashed_baskets = load_view(
        "parties/hashed_baskets.duckdb",
        key_text=_build_key_expression(len(source.columns.basket_columns)),
        lines=baskets.lines,
        dictionary=baskets.items,
    )
    with open_session("Reading baskets") as sql:
        items = sql.fetch_frame(sort_rows(baskets.items, select="item", by="code")).to_series()
        key_hashes, codes = sql.fetch_frame(sort_rows(hashed_baskets, by="key_hash"))
    return SiteBaskets(to_ragged_array(codes), cast_to_common_type(items), key_hashes.to_numpy())


def cast_to_common_type(items: pl.Series) -> pl.Series:
    """Cast `items` to one of the two types that all sites use: `Int64` or `String`."""
    if items.dtype.is_integer():
        integers = items.cast(pl.Int64, strict=False)
        if not integers.has_nulls():
            return integers
    if not (items.is_empty() or is_integer_or_text(items.dtype)):
        raise DataError(
            f"The items have the type {items.dtype}, which sites may format differently. "
            "Cast them to integers or text."
        )
    return items.cast(pl.String)


def _build_key_expression(column_count: int) -> Sql:
    """Build SQL for a basket's key as text, independent of the site's column names and types."""
    fields = [f"struct_extract_at(lines.basket, {index + 1})" for index in range(column_count)]
    parts = fields if column_count > 1 else ["lines.basket"]
    return Sql(" || ".join(f"md5(cast({part} as varchar))" for part in parts))
