"""Read a table of itemsets, reconstruct baskets from it, and measure their errors."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from ppdm_duck.errors import DataError, OptionError, TooLargeError
from ppdm_duck.io.columns import BASKET, ITEM, match_column_names
from ppdm_duck.kernels.encoder import EncodedBaskets
from ppdm_duck.kernels.list_columns import flatten_list_column
from ppdm_duck.kernels.matching import build_trie, count_node_supports
from ppdm_duck.kernels.ragged import Int32Array, Int64Array, RaggedArray
from ppdm_duck.mining.miner import mine_patterns
from ppdm_duck.mining.queries import ItemsetQuery
from ppdm_duck.reconstruction import approximation, consistency
from ppdm_duck.reconstruction.lattice import Lattice, Lines
from ppdm_duck.reconstruction.options import ReconstructionOptions

MAX_ROW_COUNT = 200_000_000


@dataclass(frozen=True)
class ReconstructedTable:
    """Baskets built from the `itemset` and `count` columns of `targets`."""

    targets: pl.DataFrame
    encoded: EncodedBaskets
    min_count: int
    max_len: int | None

    @cached_property
    def rows(self) -> pl.DataFrame:
        """Rows of `basket` and `item`. An empty basket has one row with a null item."""
        (offsets, codes), items = self.encoded
        lengths = np.diff(offsets)
        null_code = len(items)
        row_codes = pl.Series(np.insert(codes, offsets[:-1][lengths == 0], null_code))
        basket_ids = np.repeat(np.arange(1, len(offsets)), np.maximum(lengths, 1))
        return pl.DataFrame({BASKET: basket_ids, ITEM: items.extend_constant(None, 1)[row_codes]})

    @cached_property
    def errors(self) -> pl.DataFrame:
        """The `targets` with their `rebuilt_count` and its relative `error`."""
        baskets, items = self.encoded
        itemsets = _encode_itemsets(self.targets["itemset"], items)
        counts = count_supports(baskets, itemsets, len(items))
        error = (pl.col("rebuilt_count") - pl.col("count")).abs() / pl.col("count").clip(1)
        return self.targets.with_columns(rebuilt_count=counts).with_columns(error=error)

    @cached_property
    def ghosts(self) -> pl.DataFrame:
        """The frequent unlisted itemsets, up to `max_len` or one item past the longest target."""
        longest = self.targets["itemset"].list.len().to_numpy().max()
        query = ItemsetQuery(min_count=self.min_count, max_len=self.max_len or int(longest) + 1)
        frequent = mine_patterns(self.encoded, query)
        return frequent.join(self.targets, "itemset", "anti", maintain_order="left")


def reconstruct_table(itemsets: pl.DataFrame, options: ReconstructionOptions) -> ReconstructedTable:
    """Build the exact table if every itemset that occurs is listed, or else an approximation."""
    targets, basket_count = _parse_targets(itemsets, options.baskets)
    counts = targets["count"].to_numpy()
    items = flatten_list_column(targets["itemset"])[1].unique()
    items = items[items.cast(pl.String).arg_sort()]  # Sort as text, which is what the macro passes.
    encoded_itemsets = _encode_itemsets(targets["itemset"], items)
    lattice = Lattice.from_itemsets(encoded_itemsets, counts, items, basket_count)
    consistency.check_downward_closure(lattice)
    if basket_count + lattice.layers[1].counts.sum() > MAX_ROW_COUNT:
        raise TooLargeError(
            f"A table with these counts and baskets={basket_count} would exceed {MAX_ROW_COUNT:,} "
            "rows. Scale the counts down."
        )
    lowest_count = int(counts[counts > 0].min(initial=basket_count))
    min_count = options.compute_min_count(basket_count) if options.has_threshold else lowest_count
    rng = np.random.default_rng(list(str(options.seed).encode()))
    if (lines := lattice.solve_exactly()) is None:
        approximation.check_size_limits(lattice)
        consistency.check_inclusion_exclusion(lattice)
        ghost_bounds = approximation.build_ghost_bounds(lattice, min_count, options.max_len)
        lines = approximation.approximate_table(lattice, ghost_bounds, rng)
    # Shuffle the baskets, and recode the items from frequency order to sorted order.
    sorted_codes = lattice.items.rank("ordinal").to_numpy() - 1
    lines = Lines(rng.permutation(basket_count)[lines.basket_indices], sorted_codes[lines.codes])
    encoded = EncodedBaskets(lines.group_by_basket(basket_count), items.sort())
    return ReconstructedTable(targets, encoded, min_count, options.max_len)


def count_supports(baskets: RaggedArray, itemsets: RaggedArray, item_count: int) -> Int64Array:
    """Return the number of baskets that contain each itemset."""
    itemset_indices = np.repeat(np.arange(itemsets.size), np.diff(itemsets.offsets))
    trie, nodes = build_trie(itemset_indices, itemsets.values, baskets, item_count)
    return count_node_supports(trie, baskets)[nodes]


def _encode_itemsets(itemsets: pl.Series, items: pl.Series) -> RaggedArray:
    offsets, values = flatten_list_column(itemsets)
    indices = pl.int_range(len(items), dtype=pl.Int32, eager=True)
    codes: Int32Array = values.replace_strict(items, indices).to_numpy(writable=True)
    return RaggedArray(offsets, codes)


def _parse_targets(table: pl.DataFrame, basket_count: int | None) -> tuple[pl.DataFrame, int]:
    """Return distinct rows of sorted `itemset` and integer `count`, and the number of baskets."""
    columns = {
        name: table[actual_name]
        for name in ("itemset", "count", "support")
        for actual_name in match_column_names(name, table.columns)[:1]
    }
    itemsets = columns.pop("itemset", pl.Series())
    if not (isinstance(itemsets.dtype, pl.List) and columns and table.height):
        raise DataError(
            'itemsets must have at least one row, a list column "itemset", and a column "count" '
            f'or "support"; got {table.height:,} rows with the columns {table.columns}.'
        )
    measures = {
        name: column.cast(pl.Float64, strict=False).to_numpy() for name, column in columns.items()
    }
    for name, values in measures.items():
        if not (np.isfinite(values) & (values >= 0)).all():
            raise DataError(f'Every "{name}" in itemsets must be a finite number of at least 0.')
    if basket_count is None and len(measures) == 2 and measures["support"].any():
        basket_count = round(measures["count"].max() / measures["support"].max())
    if not basket_count:
        raise OptionError(
            'baskets is required, unless the columns "count" and "support" together imply it.'
        )
    counts = measures["count"] if "count" in measures else measures["support"] * basket_count
    if itemsets.dtype.inner in (pl.Categorical, pl.Enum):
        itemsets = itemsets.cast(pl.List(pl.String))
    items = flatten_list_column(itemsets)[1]
    if items.has_nulls() or items.dtype.is_nested() or not itemsets.list.len().fill_null(0).min():
        raise DataError("An itemset is empty, or contains a null or a list. Remove that row.")
    integer_counts = np.rint(counts.clip(max=2**62)).astype(np.int64)
    rows = pl.DataFrame({"itemset": itemsets.list.unique().list.sort(), "count": integer_counts})
    return rows.unique(maintain_order=True), int(basket_count)
