"""Whole-table computations, run immediately or, for a LazyFrame, when it is collected."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NoReturn

import polars as pl

from ppdm_duck.errors import DataError
from ppdm_duck.io import dataframes
from ppdm_duck.io.columns import ColumnOptions
from ppdm_duck.io.compaction import compact_frame, has_enum
from ppdm_duck.io.source import Source
from ppdm_duck.io.source_reader import open_source

Computation = Callable[[Source], pl.DataFrame]


def run_query(
    data: Any,
    columns: ColumnOptions,
    compute: Computation,
    compute_schema: Computation | None = None,
    *,
    may_be_blocked: bool = False,
) -> Any:
    """Return `compute(source)` in the type of `data`.

    A LazyFrame takes its schema from `compute_schema`, or else `compute`, on a source without
    rows. A blocked release is rejected unless `may_be_blocked` is true.
    """
    is_lazy = isinstance(data, pl.LazyFrame)
    source = open_source(
        _create_empty_frame(data) if is_lazy else data, columns, may_be_blocked=may_be_blocked
    )
    if is_lazy:
        return _defer_computation(data, source, compute, (compute_schema or compute)(source).schema)
    return dataframes.convert_to_input_type(data, compute(source))


def run_row_filter(data: Any, columns: ColumnOptions, compute: Computation) -> Any:
    """Return the rows of `data` that `compute` keeps, in their own table type and column types."""
    if isinstance(data, pl.LazyFrame):
        empty_source = open_source(_create_empty_frame(data), columns)
        # Deletions can remove an Enum value or a one-hot column, and so change the schema.
        if not empty_source.columns.layout_type.has_flag_columns and not any(
            map(has_enum, empty_source.schema.values())
        ):
            schema = (
                empty_source.scan_rows()
                .drop(empty_source.columns.withheld_columns)
                .collect_schema()
            )
            return _defer_computation(data, empty_source, compute, schema)
    rows = compute(open_source(data, columns))
    return dataframes.convert_to_input_type(data, rows, typed_columns=rows.columns)


def _create_empty_frame(data: pl.LazyFrame) -> pl.DataFrame:
    return pl.DataFrame(schema=data.collect_schema())


def _defer_computation(
    data: pl.LazyFrame, empty_source: Source, compute: Computation, schema: pl.Schema
) -> pl.LazyFrame:
    required_columns = pl.selectors.by_name(empty_source.schema.names())
    # By default nothing is pushed through `map_batches`, and it sees the whole table at once.
    return data.select(required_columns).map_batches(
        _DeferredComputation(empty_source, compute), schema=schema
    )


@dataclass(frozen=True)
class _DeferredComputation:
    """The function in a LazyFrame's plan. Its input has the schema of `empty_source`."""

    empty_source: Source
    compute: Computation

    def __call__(self, rows: pl.DataFrame) -> pl.DataFrame:
        return compact_frame(self.compute(replace(self.empty_source, rows=rows)))

    def __reduce__(self) -> NoReturn:
        raise DataError(
            "This LazyFrame cannot be serialized, because its plan contains the source data and "
            "any secrets. Call collect() and serialize the DataFrame."
        )
