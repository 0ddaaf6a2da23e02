"""An opened table, with its conversions for SQL and for kernels."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ppdm_duck.engine.dtypes import cast_nanosecond_durations, cast_to_sql_dtype
from ppdm_duck.engine.steps import Step, create_frame_step
from ppdm_duck.io import onehot, paths
from ppdm_duck.io.columns import (
    UNKNOWN_COLUMN,
    ColumnOptions,
    ensure_list,
    match_column_names,
)
from ppdm_duck.io.compaction import compact_batches
from ppdm_duck.io.parquet import ParquetFiles


@dataclass(frozen=True)
class Source:
    """The requested columns of a table, in the table's order and with the table's names."""

    rows: pl.DataFrame | ParquetFiles
    schema: pl.Schema
    columns: ColumnOptions

    @property
    def item_column(self) -> str:
        """The column of `canonical_rows` that holds the items or the lists of items."""
        return (
            onehot.ITEMS_COLUMN
            if self.columns.layout_type.has_flag_columns
            else self.columns.item_columns[0]
        )

    @property
    def is_blocked(self) -> bool:
        """Whether the table is a blocked release, which has a column of unknowns."""
        return bool(match_column_names(UNKNOWN_COLUMN, self.schema.names()))

    @cached_property
    def canonical_rows(self) -> pl.DataFrame | None:
        """The rows with categories as text and arrays as lists, or None for Parquet files.

        The item column is last, except in the layout `table`.
        """
        if isinstance(self.rows, ParquetFiles):
            return None
        if self.columns.layout_type.derives_items:
            return pl.DataFrame(
                {column.name: _cast_to_canonical_dtype(column) for column in self.rows}
            )
        if self.columns.layout_type.has_flag_columns:
            items = onehot.convert_to_lists(self.rows[self.columns.item_columns])
        else:
            items = self.rows[self.item_column]
        other_names = [
            name for name in self.columns.all_columns if name not in self.columns.item_columns
        ]
        columns = [*(self.rows[name] for name in other_names), items]
        return pl.DataFrame({column.name: _cast_to_canonical_dtype(column) for column in columns})

    @property
    def sql_columns(self) -> ColumnOptions:
        """The column options for SQL, where one-hot columns have become one list column."""
        if self.columns.layout_type.derives_items:
            return self.columns
        return replace(self.columns, item=self.item_column, layout=None)

    def build_step(self) -> tuple[Step, ColumnOptions]:
        """Return a step that reads the rows, and the column options for that step."""
        if isinstance(self.rows, ParquetFiles):
            return self.rows.build_step(), self.sql_columns
        return create_frame_step(self.convert_for_sql()), self.sql_columns

    def convert_for_sql(self) -> pl.DataFrame:
        """Return in-memory rows in the types and the layout that SQL reads."""
        columns = self.sql_columns
        assert self.canonical_rows is not None
        # DuckDB has no nanosecond durations. Columns outside `key_columns` only label groups, so
        # their durations are cast to Int64, which keeps the precision.
        key_columns = [*columns.basket_columns, *columns.item_columns]
        rows = {
            column.name: column
            if column.name in key_columns
            else cast_nanosecond_durations(column, pl.Int64)
            for column in self.canonical_rows
        }
        return pl.DataFrame(rows)

    def scan_rows(self) -> pl.LazyFrame:
        """Return the requested columns as a LazyFrame."""
        rows = self.rows.scan() if isinstance(self.rows, ParquetFiles) else self.rows.lazy()
        return rows.select(pl.selectors.by_name(self.schema.names()))

    def filter_rows(self, mask: NDArray[np.bool_]) -> pl.DataFrame:
        """Return the rows where `mask` is true. Files are filtered in batches, to save memory."""
        if isinstance(self.rows, pl.DataFrame):
            return self.rows.filter(pl.Series(mask))

        def filter_batches() -> Iterator[pl.DataFrame]:
            start = 0
            for batch in self.scan_rows().collect_batches():
                yield batch.filter(pl.Series(mask[start : start + batch.height]))
                start += batch.height

        with paths.translate_read_errors(self.rows.files):
            return compact_batches(filter_batches(), self.schema)

    def check_unchanged(self) -> None:
        """Raise `DataError` if a source file has changed since it was opened."""
        if isinstance(self.rows, ParquetFiles):
            self.rows.check_unchanged()

    def with_rows(self, rows: pl.DataFrame) -> Source:
        """Return a source with the same options for other `rows`, such as a release."""
        items = [name for name in self.columns.item_columns if name in rows.columns]
        private = [
            *ensure_list(self.columns.private),
            *match_column_names(UNKNOWN_COLUMN, rows.columns),
        ]
        return Source(rows, rows.schema, replace(self.columns, item=items, private=private))


def _cast_to_canonical_dtype(column: pl.Series) -> pl.Series:
    return cast_to_sql_dtype(column.cast(_get_canonical_dtype(column.dtype)))


def _get_canonical_dtype(dtype: Any) -> Any:
    """Return the type that SQL and kernels use: lists for arrays, and text for categories."""
    if isinstance(dtype, pl.List | pl.Array):
        return pl.List(_get_canonical_dtype(dtype.inner))
    return pl.String if dtype in (pl.Categorical, pl.Enum, pl.Null) else dtype
