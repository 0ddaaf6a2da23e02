"""Blocked tables, which store their unknown cells in a separate column."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import polars as pl

from ppdm_duck.counting.baskets import Baskets
from ppdm_duck.counting.packing import PACKED_TYPE, encode_baskets, pack_chunks, unpack_chunks
from ppdm_duck.counting.tables import Table, read_source, read_table
from ppdm_duck.engine.steps import Sql, Step, load_materialized, load_view, union_steps
from ppdm_duck.engine.udfs import declare_table_udf
from ppdm_duck.io.columns import UNKNOWN_COLUMN, ColumnOptions, check_no_derived_items, ensure_list
from ppdm_duck.io.source import Source


@dataclass(frozen=True)
class BlockedBaskets(Baskets):
    """Baskets whose `lines` are certain, and whose `unknowns` may be true or false."""

    unknowns: Step = field(kw_only=True)

    @cached_property
    def possible(self) -> Baskets:
        """The baskets if every unknown were true."""
        return Baskets(union_steps(self.lines, self.unknowns), self.problems)

    @cached_property
    def non_empty(self) -> BlockedBaskets:
        """The non-empty baskets. A recipient also counts a basket that has only unknowns."""
        lines = load_view(
            "counting/intervals/non_empty_lines", lines=self.lines, unknowns=self.unknowns
        )
        return replace(self, lines=lines)

    def cast_items_like(self, other: Baskets) -> BlockedBaskets:
        """Return the baskets with items and unknowns cast to the item type of `other`."""
        unknowns = Baskets(self.unknowns).cast_items_like(other).lines
        return replace(self, lines=super().cast_items_like(other).lines, unknowns=unknowns)

    def map_lines(self, transform: Callable[[Step], Step]) -> BlockedBaskets:
        """Return baskets whose lines and unknown cells have passed through `transform`."""
        return BlockedBaskets(transform(self.lines), unknowns=transform(self.unknowns))

    def add_uncertain_counts(self, rows: Step, column: str) -> Step:
        """Add `uncertain_count` to `rows`, whose `column` is an itemset.

        It is the number of baskets that contain the itemset only if their unknowns are true.
        """
        numbered_rows = load_materialized("counting/intervals/numbered_rows.duckdb", rows=rows)
        dictionary = self.possible.items
        itemset_codes = load_view(
            "counting/intervals/uncertain_itemset_codes.duckdb",
            numbered_rows=numbered_rows,
            itemset_column=Sql(column),
            unknowns=self.unknowns,
            dictionary=dictionary,
        )
        certain_lines = load_materialized(
            "counting/intervals/uncertain_basket_lines", lines=self.lines, unknowns=self.unknowns
        )
        certain_chunks, possible_chunks = (
            pack_chunks(encode_baskets(lines, dictionary))
            for lines in (certain_lines, union_steps(certain_lines, self.unknowns))
        )
        return load_view(
            "counting/intervals/uncertain_counts.duckdb",
            count_uncertain=count_uncertain_baskets,
            numbered_rows=numbered_rows,
            itemset_codes=itemset_codes,
            certain_chunks=certain_chunks,
            possible_chunks=possible_chunks,
        )


@declare_table_udf(
    "ppdm_kernel_uncertain_counts",
    [PACKED_TYPE, PACKED_TYPE, "struct(number bigint, code integer)[]"],
    "number bigint, uncertain_count bigint",
)
def count_uncertain_baskets(
    certain_chunks: pl.Series, possible_chunks: pl.Series, itemset_codes: pl.Series
) -> pl.DataFrame:
    """Count the additional baskets that contain each numbered itemset if every unknown is true."""
    from ppdm_duck.kernels.matching import build_trie, count_node_supports

    certain, possible = unpack_chunks(certain_chunks), unpack_chunks(possible_chunks)
    numbers, codes = (column.to_numpy() for column in itemset_codes.struct.unnest())
    numbers, itemset_indices = np.unique(numbers, return_inverse=True)
    item_count = max(int(codes.max(initial=0)) + 1, possible.value_bound)
    trie, nodes = build_trie(itemset_indices, codes, possible, item_count)
    uncertain_counts = count_node_supports(trie, possible) - count_node_supports(trie, certain)
    return pl.DataFrame({"number": numbers, "uncertain_count": uncertain_counts[nodes]})


@dataclass(frozen=True)
class BlockedTable(Table):
    """A table whose records include the column of unknowns."""

    @cached_property
    def baskets(self) -> BlockedBaskets:
        """The certain lines and the unknown lines."""
        lines = load_view("counting/lines.duckdb", cells=self.cells)
        unknowns = load_materialized(
            "counting/intervals/unknowns.duckdb", cells=self.cells, lines=lines
        )
        return BlockedBaskets(lines, self.problems, unknowns=unknowns)


def read_blocked_table(
    table: Step, columns: ColumnOptions, *, has_verified_columns: bool = False
) -> BlockedTable:
    """Read a blocked table as `read_table` does, including its column of unknowns."""
    check_no_derived_items(columns, "A blocked release", "Leave that out.")
    columns = replace(columns, private=[*ensure_list(columns.private), UNKNOWN_COLUMN])
    plain_table = read_table(table, columns, has_verified_columns=has_verified_columns)
    return BlockedTable(plain_table.cells, plain_table.problems)


def read_possibly_blocked_source(source: Source) -> Table:
    """Read `source` as a `BlockedTable` if it has a column of unknowns, or else as a `Table`."""
    if source.is_blocked:
        return read_blocked_table(*source.build_step(), has_verified_columns=True)
    return read_source(source)
