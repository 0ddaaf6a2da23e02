"""Read an event table from any supported source, and encode it for the kernels."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from ppdm_duck.errors import DataError, LayoutError
from ppdm_duck.io import paths
from ppdm_duck.io.columns import ColumnOptions, resolve_column_name
from ppdm_duck.io.numbers import check_dots_are_decimal
from ppdm_duck.io.source_reader import open_source
from ppdm_duck.kernels.list_columns import to_list_column
from ppdm_duck.kernels.ragged import (
    NO_ITEM,
    BoolArray,
    Int32Array,
    Int64Array,
    RaggedArray,
    compute_offsets,
)
from ppdm_duck.kernels.sequences.layout import Sequences, build_sequences, mark_run_starts
from ppdm_duck.sequences import spmf
from ppdm_duck.sequences.options import EventColumns

_LAYOUT_ADVICE = "Use one row per item, and set sequence, order and item to the column names."
_TEXT_DTYPES = (pl.String, pl.Categorical, pl.Null)
# A text order column is parsed as the first of these that fits. As text, "10" sorts before "9".
_ORDER_TYPES = (pa.int64(), pa.decimal128(38, 18), pa.timestamp("ns"), pa.timestamp("ns", "UTC"))


@dataclass(frozen=True)
class EncodedEvents:
    """Sequences of item codes, sorted by sequence id."""

    sequences: Sequences
    dictionary: pl.Series
    """The distinct items, sorted. An item's code is its index."""
    event_index_by_row: Int64Array
    """For each table row, the index of its event, or -1 if its item is null."""

    @property
    def nonempty_count(self) -> int:
        """The number of sequences with an item, which are the ones that a recipient can count."""
        return int(np.count_nonzero(self.sequences.lengths))

    def decode_sequences(self, sequences: Sequences) -> pl.Series:
        """Convert encoded sequences or patterns to lists of itemsets."""
        itemset_offsets = np.append(
            np.flatnonzero(mark_run_starts(sequences.itemset_ends)), len(sequences.itemset_ends)
        )
        items = self.dictionary[pl.Series(sequences.items.view(np.uint32))]
        itemsets = to_list_column(itemset_offsets, items)
        return to_list_column(np.searchsorted(itemset_offsets, sequences.offsets), itemsets)


@dataclass(frozen=True)
class EventTable:
    """The id, order and item columns of a table, with its row order and column names."""

    rows: pl.DataFrame
    columns: EventColumns

    @cached_property
    def encoded(self) -> EncodedEvents:
        """The encoded events. Items are deduplicated per itemset, and empty sequences are kept."""
        item_column = self.rows[self.columns.item]
        if item_column.dtype in (*_TEXT_DTYPES, pl.Enum):
            item_column = item_column.cast(pl.String)
        codes, dictionary = _factorize_rows(item_column.to_frame())
        rows = self._sort_keys.with_columns(item=codes).with_row_index("row")
        rows = rows.filter(pl.col("item") != NO_ITEM).sort("sequence", "order", "item")
        sequence_indices, codes = rows["sequence"].to_numpy(), rows["item"].to_numpy()
        is_itemset_start = _mark_itemset_starts(rows)
        is_new_event = is_itemset_start | mark_run_starts(codes)
        event_index_by_row = np.full(self.rows.height, -1)
        event_index_by_row[rows["row"].to_numpy()] = np.cumsum(is_new_event) - 1
        sequence_count = self._sort_keys["sequence"].to_numpy().max(initial=-1) + 1
        lengths = np.bincount(sequence_indices[is_new_event], minlength=sequence_count)
        item_lists = RaggedArray(compute_offsets(lengths), codes[is_new_event])
        sequences = build_sequences(item_lists, is_itemset_start[is_new_event])
        return EncodedEvents(sequences, dictionary.to_series(), event_index_by_row)

    def filter_and_renumber(self, is_kept: BoolArray) -> EventTable:
        """Return the kept rows, sorted, with each sequence's itemsets numbered from 1.

        Gaps in the original order values would reveal the deletions. So would the row order of a
        chronological log, in which the rows of other sequences act as timestamps.
        """
        rows = self._sort_keys.with_columns(event=self.encoded.event_index_by_row)
        rows = rows.with_row_index("row").filter(is_kept).sort("sequence", "order", "event")
        itemset_numbers = np.cumsum(_mark_itemset_starts(rows))
        sequence_offsets = np.maximum.accumulate(
            (itemset_numbers - 1) * mark_run_starts(rows["sequence"].to_numpy())
        )
        order_column = pl.Series(self.columns.order, itemset_numbers - sequence_offsets)
        kept_rows = self.rows[rows["row"]].with_columns(order_column)
        # A categorical dtype would still list an item that was deleted everywhere.
        categoricals = pl.selectors.enum() | pl.selectors.categorical()
        return EventTable(kept_rows.with_columns(categoricals.cast(pl.String)), self.columns)

    @cached_property
    def _sort_keys(self) -> pl.DataFrame:
        """For each row, the index of its `sequence` and its parsed `order`."""
        *id_names, order_name, _ = self.columns.all_names
        for column in self.rows[[*id_names, order_name]]:
            values = column.fill_nan(None) if column.dtype.is_float() else column
            if null_count := values.null_count():
                raise DataError(
                    f'The column "{column.name}" is null in {null_count:,} row(s). Fill the nulls, '
                    "or filter out those rows."
                )
        sequence_indices, _ = _factorize_rows(self.rows[id_names])
        order_column = _parse_order_column(self.rows[order_name])
        return pl.DataFrame({"sequence": sequence_indices, "order": order_column})


def read_events(data: Any, columns: EventColumns) -> EventTable:
    """Read the id, order and item columns of any supported table or file."""
    files = paths.expand_paths(data) if paths.is_paths(data) else []
    if files and spmf.is_spmf(files[0]):
        rows = spmf.read_spmf(files, columns)
    else:
        *key_names, item_name = columns.all_names
        try:
            rows = (
                open_source(data, ColumnOptions(key_names, item_name, "rows")).scan_rows().collect()
            )
        except LayoutError as error:
            raise LayoutError(error.cause, _LAYOUT_ADVICE) from None
    *id_names, order_name, item_name = (
        resolve_column_name(name, rows.columns) for name in columns.all_names
    )
    return EventTable(rows, EventColumns(id_names, order_name, item_name))


def _factorize_rows(rows: pl.DataFrame) -> tuple[Int32Array, pl.DataFrame]:
    """Return each row's index among the sorted distinct rows, and those rows.

    A row with a null gets the index `NO_ITEM`.
    """
    rows = pl.DataFrame({str(index): column for index, column in enumerate(rows)})
    distinct_rows = rows.unique().drop_nulls().sort(rows.columns)
    indexed_rows = rows.join(
        distinct_rows.with_row_index("index"), rows.columns, "left", maintain_order="left"
    )
    return indexed_rows["index"].cast(pl.Int32).fill_null(NO_ITEM).to_numpy(), distinct_rows


def _mark_itemset_starts(sorted_rows: pl.DataFrame) -> BoolArray:
    has_new_order = sorted_rows["order"].ne_missing(sorted_rows["order"].shift()).to_numpy()
    is_start: BoolArray = mark_run_starts(sorted_rows["sequence"].to_numpy()) | has_new_order
    return is_start


def _parse_order_column(column: pl.Series) -> pl.Series:
    """Parse a text column as numbers or timestamps. Return any other column unchanged."""
    if column.dtype not in _TEXT_DTYPES:
        return column
    check_dots_are_decimal(column.name, column.cast(pl.String))
    strings = column.cast(pl.String).str.strip_chars().to_arrow()
    for arrow_type in _ORDER_TYPES:
        with suppress(pa.ArrowInvalid):
            return pl.Series(strings.cast(arrow_type))
    raise DataError(
        f'The text in the order column "{column.name}" must be all numbers, or all ISO timestamps '
        "such as 2024-01-31 or 2024-01-31 09:30:00. Convert the column to one of those."
    )
