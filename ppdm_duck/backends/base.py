"""The `Backend` protocol, and the types that the runner exchanges with a backend."""

from collections.abc import Callable, Collection, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import polars as pl

from ppdm_duck.engine.steps import Step, add_assertions

if TYPE_CHECKING:
    from ppdm_duck.counting.tables import Table
    from ppdm_duck.errors import PpdmError
    from ppdm_duck.hiding.pipeline import Pipeline
    from ppdm_duck.io.columns import ColumnOptions
    from ppdm_duck.mining.queries import ItemsetQuery
    from ppdm_duck.side_channels.options import ColumnRewriteOptions


class PatternLookup(NamedTuple):
    """The patterns that a job will match in a table, such as its secrets.

    Only remote backends read them, because a column's collation may equate other values with a
    pattern's item. See `backends/representatives.py`.
    """

    patterns: Sequence[Any] = ()  # each in a form that `read_patterns` accepts
    is_normalized: bool = True  # whether items match by their normalized text


@dataclass(frozen=True)
class SanitizedTable:
    """The steps for a table with its edits applied."""

    table: Table  # the rows that the checks count, including any that a ledger has published
    rows: Step  # the edited rows to publish, with any rewritten columns
    column_problems: Sequence[Step]  # each yields a `message` if a kept column reveals the edits
    sample: Step | None = None  # original cells to search for proxies of the item column


class InputTable(Protocol):
    """A user's table, as a backend has opened it."""

    @property
    def source(self) -> Any:
        """The backend-specific handle of the rows."""

    @property
    def columns(self) -> ColumnOptions:
        """The column options, with names resolved against the table's schema if that is known."""

    @property
    def table(self) -> Table:
        """The steps that read the rows."""

    @property
    def has_history(self) -> bool:
        """Whether `table` includes baskets that a ledger has published."""

    def apply_edits(self, pipeline: Pipeline, rewrites: ColumnRewriteOptions) -> SanitizedTable:
        """Return the steps that edit the table. None of them is run."""


@dataclass(frozen=True)
class ReleasePlan:
    """The steps from a table to its release, and the checks that the release must pass."""

    original: InputTable
    pipeline: Pipeline
    sanitized: SanitizedTable
    # For each check, the error to raise, and a step that yields a `message` if the check fails.
    checks: Sequence[tuple[type[PpdmError], Step]]

    def add_checks(self, rows: Step) -> Step:
        """Return `rows` with an assertion for each of `checks`, which runs when they are read."""
        for error_class, problems in self.checks:
            rows = add_assertions(rows, error_class, problems)
        return rows


class PublishedTable(NamedTuple):
    """A verified release."""

    data: Any  # for `Backend.convert_release`
    table: InputTable  # the same baskets with their private columns, for the audit
    edits: pl.DataFrame


class Backend(Protocol):
    """The engine that runs jobs on one input table. `get_backend` selects it by type."""

    @property
    def name(self) -> str:
        """The name under which options and methods declare support for this backend."""

    def create_session(self, label: str, *other_data: Any) -> AbstractContextManager[Any]:
        """Return a session whose `fetch_frame(step)` runs a plan. It drops its scratch tables.

        `label` is the progress label, and `other_data` are the other tables that the job reads.
        """

    def open_table(self, session: Any, columns: ColumnOptions, lookup: PatternLookup) -> InputTable:
        """Open the backend's input table."""

    def open_release(
        self,
        session: Any,
        data: Any,
        columns: ColumnOptions,
        lookup: PatternLookup,
        *,
        group_columns: list[str],
        may_be_blocked: bool,
    ) -> InputTable:
        """Open a release with all its columns, since a recipient can group by any of them."""

    def run_query(
        self,
        columns: ColumnOptions,
        lookup: PatternLookup,
        query: Callable[[Any, InputTable], pl.DataFrame],
        *,
        schema_query: Callable[[Any, InputTable], pl.DataFrame] | None = None,
        may_be_blocked: bool = False,
    ) -> Any:
        """Return `query(session, table)` in the type of the user's table.

        A LazyFrame defers it, and takes its schema from `schema_query`, or else from `query`, on a
        table without rows.
        """

    def mine_patterns(self, columns: ColumnOptions, query: ItemsetQuery) -> Any:
        """Return the table's itemsets or rules, in the type of the input table."""

    def fetch_basket_rows(
        self, session: Any, table: InputTable, rows: Step, baskets: Step, order: tuple[str, str]
    ) -> pl.DataFrame:
        """Fetch `rows`, whose baskets must all be in `baskets`.

        `order` is a pair of SQL fragments: the select list and the sort key.
        """

    def publish_table(
        self, session: Any, plan: ReleasePlan, lookup: PatternLookup, into: str | None
    ) -> PublishedTable:
        """Run `plan`, and publish the sanitized rows if they pass its checks."""

    def convert_result(self, rows: pl.DataFrame) -> Any:
        """Convert `rows` to the type of the input table."""

    def convert_release(
        self, published: Any, original: InputTable, retyped_columns: Collection[str]
    ) -> Any:
        """Convert `PublishedTable.data` to the input's table type and column types.

        `retyped_columns`, such as pseudonyms, keep their new types.
        """
