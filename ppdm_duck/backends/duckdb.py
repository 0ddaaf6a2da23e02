"""The backend for dataframes, relations and files: a private in-process DuckDB."""

from collections.abc import Callable, Collection
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from typing import Any

import polars as pl

from ppdm_duck.backends.base import (
    Backend,
    InputTable,
    PatternLookup,
    PublishedTable,
    ReleasePlan,
)
from ppdm_duck.backends.frame_table import FrameTable, SanitizedFrame
from ppdm_duck.backends.lazy import run_query
from ppdm_duck.engine.session import Session, open_session
from ppdm_duck.engine.steps import Step, sort_rows
from ppdm_duck.io import dataframes
from ppdm_duck.io.columns import UNKNOWN_COLUMN, ColumnOptions
from ppdm_duck.io.source import Source
from ppdm_duck.io.source_reader import open_release, open_source
from ppdm_duck.mining.groups import get_query_columns
from ppdm_duck.mining.intervals import build_interval_mining_step
from ppdm_duck.mining.queries import ItemsetQuery
from ppdm_duck.options import DUCKDB


@dataclass(frozen=True)
class DuckDbBackend(Backend):
    """See `Backend`. Results have the type of `data`, and a path gives Polars."""

    data: Any

    @property
    def name(self) -> str:
        return DUCKDB

    def create_session(self, label: str, *other_data: Any) -> AbstractContextManager[Session]:
        for source in other_data:
            if isinstance(source, Source):
                source.check_unchanged()
        return open_session(label)

    def open_table(self, session: Any, columns: ColumnOptions, lookup: PatternLookup) -> FrameTable:
        return FrameTable(open_source(self.data, columns))

    def open_release(
        self,
        session: Any,
        data: Any,
        columns: ColumnOptions,
        lookup: PatternLookup,
        *,
        group_columns: list[str],
        may_be_blocked: bool,
    ) -> FrameTable:
        return FrameTable(open_release(data, columns, group_columns, may_be_blocked=may_be_blocked))

    def run_query(
        self,
        columns: ColumnOptions,
        lookup: PatternLookup,
        query: Callable[[Any, InputTable], pl.DataFrame],
        *,
        schema_query: Callable[[Any, InputTable], pl.DataFrame] | None = None,
        may_be_blocked: bool = False,
    ) -> Any:
        compute, compute_schema = (
            partial(_run_in_session, function) for function in (query, schema_query or query)
        )
        return run_query(self.data, columns, compute, compute_schema, may_be_blocked=may_be_blocked)

    def mine_patterns(self, columns: ColumnOptions, query: ItemsetQuery) -> Any:
        compute = partial(_mine_source, query)
        return run_query(self.data, get_query_columns(columns, query), compute, may_be_blocked=True)

    def fetch_basket_rows(
        self, session: Session, table: InputTable, rows: Step, baskets: Step, order: tuple[str, str]
    ) -> pl.DataFrame:
        return session.fetch_frame(sort_rows(rows, select=order[0], by=order[1]))

    def publish_table(
        self, session: Session, plan: ReleasePlan, lookup: PatternLookup, into: str | None
    ) -> PublishedTable:
        assert isinstance(plan.sanitized, SanitizedFrame)
        edits = session.fetch_frame(
            sort_rows(plan.add_checks(plan.pipeline.edits), by="basket, item")
        )
        released, public_rows = plan.sanitized.collect(session)
        return PublishedTable(public_rows, FrameTable(released), edits)

    def convert_result(self, rows: pl.DataFrame) -> Any:
        return dataframes.convert_to_input_type(self.data, rows)

    def convert_release(
        self, published: pl.DataFrame, original: InputTable, retyped_columns: Collection[str]
    ) -> Any:
        # A ledger may have published values in a wider type than the source now has.
        same_type_columns = [
            name
            for name, dtype in published.schema.items()
            if name not in [*retyped_columns, UNKNOWN_COLUMN]
            and dtype.base_type() == original.source.schema[name].base_type()
        ]
        # A clone copies no data, and isolates the ledger's frame from in-place changes.
        return dataframes.convert_to_input_type(
            self.data, published.clone(), typed_columns=same_type_columns
        )


def _run_in_session(
    query: Callable[[Any, InputTable], pl.DataFrame], source: Source
) -> pl.DataFrame:
    with open_session("Counting") as session:
        return query(session, FrameTable(source))


def _mine_source(query: ItemsetQuery, source: Source) -> pl.DataFrame:
    from ppdm_duck.mining.sources import mine_source  # deferred, as it imports Numba

    if not source.is_blocked:
        return mine_source(source, query)
    with open_session("Counting intervals") as session:
        return session.fetch_frame(
            build_interval_mining_step(FrameTable(source).table.baskets, query)
        )
