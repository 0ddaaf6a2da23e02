"""The session and the backend base class that PostgreSQL and Spark share."""

from abc import abstractmethod
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from ppdm_duck.backends.base import (
    Backend,
    InputTable,
    PatternLookup,
    PublishedTable,
    ReleasePlan,
)
from ppdm_duck.backends.remote_table import RemoteBaskets, RemoteTable, open_remote_table
from ppdm_duck.backends.representatives import collect_pattern_items
from ppdm_duck.backends.session import FederatedSession, RemoteStep
from ppdm_duck.backends.sql_mining import mine_in_sql
from ppdm_duck.backends.warehouse import ClusterWarehouse, LiveWarehouse
from ppdm_duck.counting.threshold import Threshold
from ppdm_duck.engine.session import open_session
from ppdm_duck.engine.steps import Step, create_frame_step, sort_rows
from ppdm_duck.errors import DataError, OptionError
from ppdm_duck.io.columns import ColumnOptions
from ppdm_duck.kernels.list_columns import to_list_column
from ppdm_duck.mining import shortest
from ppdm_duck.mining.frequent_itemsets import FrequentItemsets, answer_query, check_answerable
from ppdm_duck.mining.queries import RESULT_LIMIT, ItemsetQuery
from ppdm_duck.mining.steps import MiningStep, build_mining_step


@dataclass
class LiveSession(FederatedSession):
    """A session on a connected warehouse, which exports counts and only permitted baskets.

    Counts are fetched immediately: later steps on them run faster locally, and give the same
    results for every engine.
    """

    warehouse: LiveWarehouse
    exportable_baskets: Step | None = None  # each `basket` whose rows a local step may read

    def _resolve_uncached(self, step: Step) -> Step:
        match step:
            case MiningStep(baskets=RemoteBaskets() as baskets, query=query):
                frequent = self._mine_itemsets(baskets, query, query.max_len, RESULT_LIMIT)
                items = self.fetch_frame(baskets.items)["item"] if query.named_items else None
                return create_frame_step(answer_query(frequent, query, all_items=items))
            case shortest.ShortestItemsetsStep(baskets=RemoteBaskets() as baskets):
                return create_frame_step(
                    self._mine_shortest_itemsets(baskets, step.inputs["threshold"])
                )
        return super()._resolve_uncached(step)

    def _store_remote_step(self, rows: RemoteStep, step: Step) -> Step:
        if rows.has_baskets:
            return super()._store_remote_step(rows, step)
        return self._copy_to_local(rows)

    def _resolve_duckdb_step(self, step: Step, sources: dict[str, Step]) -> Step:
        for source in sources.values():
            if isinstance(source, RemoteStep) and source not in self._copies:
                self._validate_export(source)
        return super()._resolve_duckdb_step(step, sources)

    def _validate_export(self, rows: Step) -> None:
        """Raise `OptionError` unless every basket in `rows` is in `exportable_baskets`."""
        if self.exportable_baskets is not None:
            forbidden_baskets = Step(
                "forbidden_baskets",
                "select 1 as is_forbidden from $rows as exported where not exists (select 1 "
                "from $allowed as allowed where allowed.basket = exported.basket) limit 1",
                {"rows": rows, "allowed": self.exportable_baskets},
            )
            if self.fetch_frame(forbidden_baskets).is_empty():
                return
        raise OptionError(
            "This operation would fetch baskets that contain no secret from "
            f"{self.warehouse.name}. Run it on a local copy of the data."
        )

    def _mine_itemsets(
        self, baskets: RemoteBaskets, threshold: Threshold, max_len: int | None, limit: int
    ) -> FrequentItemsets:
        for problems in baskets.problems:
            self._run_assertion(problems, DataError)
        if isinstance(self.warehouse, ClusterWarehouse):
            return self.warehouse.mine_itemsets(
                self.build_query(baskets.lines), threshold, max_len, limit
            )
        return mine_in_sql(self.fetch_frame, baskets, threshold, max_len, limit)

    def _mine_shortest_itemsets(self, baskets: RemoteBaskets, threshold: Any) -> pl.DataFrame:
        """Compute a `ShortestItemsetsStep`: `itemset_index`, `itemset` as codes, and `count`."""
        min_count_threshold = Threshold(min_count=self.fetch_frame(threshold)["threshold"].item())
        frequent, _ = shortest.mine_within_limit(
            lambda max_len: self._mine_itemsets(
                baskets, min_count_threshold, max_len, shortest.MAX_ITEMSETS
            )
        )
        dictionary = self.fetch_frame(baskets.items)
        frequent = frequent or FrequentItemsets.from_levels([], dictionary["item"].clear(), 0)
        codes = frequent.items.cast(dictionary["item"].dtype).to_frame("item")
        codes = codes.join(dictionary, "item", maintain_order="left")
        lists, counts = frequent.itemsets
        itemsets = to_list_column(lists.offsets, codes["code"].gather(lists.values))
        return pl.DataFrame(
            {"itemset_index": np.arange(len(counts)), "itemset": itemsets, "count": counts}
        )


@dataclass(frozen=True)
class RemoteBackend(Backend):
    """See `Backend`. Portable steps run in the warehouse, and the others in a private DuckDB."""

    data: Any

    @abstractmethod
    def connect(self, *other_data: Any) -> AbstractContextManager[LiveWarehouse]:
        """Return a connection, which publishes only if its context exits without an error."""

    @contextmanager
    def create_session(self, label: str, *other_data: Any) -> Iterator[LiveSession]:
        with self.connect(*other_data) as warehouse, open_session(label) as local_session:
            # The warehouse formats timestamps in UTC, and a secret's text must match.
            local_session.use_utc()
            yield LiveSession(warehouse, local_session)

    def open_table(
        self, session: LiveSession, columns: ColumnOptions, lookup: PatternLookup
    ) -> RemoteTable:
        return _open_remote_table(session, self.data, columns, lookup)

    def open_release(
        self,
        session: LiveSession,
        data: Any,
        columns: ColumnOptions,
        lookup: PatternLookup,
        *,
        group_columns: list[str],
        may_be_blocked: bool,
    ) -> RemoteTable:
        all_columns = [*group_columns, *session.warehouse.describe_columns(data)]
        return _open_remote_table(session, data, replace(columns, keep=all_columns), lookup)

    def run_query(
        self,
        columns: ColumnOptions,
        lookup: PatternLookup,
        query: Callable[[Any, InputTable], pl.DataFrame],
        *,
        schema_query: Callable[[Any, InputTable], pl.DataFrame] | None = None,
        may_be_blocked: bool = False,
    ) -> Any:
        with self.create_session("Counting") as session:
            return self.convert_result(query(session, self.open_table(session, columns, lookup)))

    def mine_patterns(self, columns: ColumnOptions, query: ItemsetQuery) -> Any:
        check_answerable(query)
        with self.create_session("Mining") as session:
            baskets = self.open_table(session, columns, PatternLookup()).baskets
            return self.convert_result(session.fetch_frame(build_mining_step(baskets, query)))

    def fetch_basket_rows(
        self,
        session: LiveSession,
        table: InputTable,
        rows: Step,
        baskets: Step,
        order: tuple[str, str],
    ) -> pl.DataFrame:
        assert isinstance(table, RemoteTable)
        previous_baskets, session.exportable_baskets = session.exportable_baskets, baskets
        result = session.fetch_frame(
            sort_rows(table.restore_basket_ids(rows), select=order[0], by=order[1])
        )
        session.exportable_baskets = previous_baskets
        return result

    def publish_table(
        self, session: LiveSession, plan: ReleasePlan, lookup: PatternLookup, into: str | None
    ) -> PublishedTable:
        original, pipeline = plan.original, plan.pipeline
        assert isinstance(original, RemoteTable)
        session.warehouse.validate_output_table(into)
        session.exportable_baskets = pipeline.problem.sensitive_baskets
        query = session.build_query(
            plan.add_checks(plan.sanitized.rows), original.release_select_list
        )
        # A matrix method also edits baskets that contain no secret.
        edits = self.fetch_basket_rows(
            session, original, pipeline.edits, pipeline.edits, ("*", "basket, item")
        )
        data = session.warehouse.publish_query(query, into)
        table = _open_remote_table(session, data, replace(original.columns, private=()), lookup)
        group_columns = pipeline.problem.groups.options.column_names
        return PublishedTable(data, table.add_withheld_columns(original, group_columns), edits)

    def convert_release(
        self, published: Any, original: InputTable, retyped_columns: Collection[str]
    ) -> Any:
        return published


def _open_remote_table(
    session: LiveSession, data: Any, columns: ColumnOptions, lookup: PatternLookup
) -> RemoteTable:
    items = None
    if lookup.patterns:
        items = collect_pattern_items(*lookup.patterns, is_normalized=lookup.is_normalized)
    return open_remote_table(data, session.warehouse.describe_columns(data), columns, items)
