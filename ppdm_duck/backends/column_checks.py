"""Side-channel checks on a remote table's kept columns. Only sensitive baskets are fetched."""

from functools import partial
from math import ceil
from typing import TYPE_CHECKING, Any

import polars as pl

from ppdm_duck.engine.session import open_session
from ppdm_duck.engine.steps import (
    Sql,
    Step,
    add_assertions,
    defer_frame,
    load_materialized,
    load_view,
    quote_identifier,
)
from ppdm_duck.errors import DataError
from ppdm_duck.hiding.pipeline import Pipeline
from ppdm_duck.io.columns import ColumnOptions
from ppdm_duck.io.source_reader import open_source
from ppdm_duck.side_channels.column_values import MIN_AGREEMENT, MIN_CASE_COUNT
from ppdm_duck.side_channels.options import ColumnRewriteOptions, list_extra_columns
from ppdm_duck.side_channels.public_rows import add_positions, plan_public_rows

if TYPE_CHECKING:
    from ppdm_duck.backends.remote_table import RemoteTable

MAX_SAMPLE_BASKETS = 2_000


def plan_column_checks(table: RemoteTable, pipeline: Pipeline) -> tuple[list[Step], Step | None]:
    """Return steps with a `message` if a kept column reveals the edits, and their sample."""
    if not (names := list_extra_columns(table.columns)):
        return [], None
    problem, edits = pipeline.problem, pipeline.edits
    sample = load_materialized(
        "backends/sensitive_sample",
        cells=table.cells,
        sensitive_baskets=problem.sensitive_baskets,
        edits=edits,
        max_basket_count=MAX_SAMPLE_BASKETS,
    )
    insufficient_sample = load_view(
        "backends/insufficient_sample",
        sample_cells=sample,
        edits=edits,
        basket_count=problem.secrets.baskets.count,
        min_sample_size=ceil(MIN_CASE_COUNT / MIN_AGREEMENT),
        min_basket_count=MIN_CASE_COUNT,
    )
    row_id_problems = (
        _build_row_id_check(table, name) for name in names if _may_be_row_id(table, name)
    )
    sample_problems = defer_frame(partial(_check_sample, sample, table, names))
    # The proxy search reads the sample, in which a line number can look like a proxy of the item.
    # These checks run before it, so that the error names the actual cause.
    checked_sample = add_assertions(sample, DataError, sample_problems, insufficient_sample)
    return [sample_problems, insufficient_sample, *row_id_problems], checked_sample


def _check_sample(sample: Step, table: RemoteTable, names: list[str], session: Any) -> pl.DataFrame:
    """Run the checks of a local table on a copy of `sample`, and return the first that fails."""
    kept_columns = ", ".join(
        f"{table.get_column_sql(name)} as {quote_identifier(name)}" for name in names
    )
    select_list = (
        f"basket as ppdm_basket, item as ppdm_item, remains as ppdm_remains, {kept_columns}"
    )
    rows = session.warehouse.fetch_frame(session.build_query(sample, select_list))
    before = open_source(rows, ColumnOptions("ppdm_basket", "ppdm_item", keep=names))
    after = before.with_rows(before.filter_rows(rows["ppdm_remains"].to_numpy()))
    original, remaining = (add_positions(source.build_step()[0]) for source in (before, after))
    _, problems = plan_public_rows(
        original, remaining, before.sql_columns, ColumnRewriteOptions(is_supported=False)
    )
    with open_session("Checking kept columns") as local_session:
        results = [local_session.fetch_frame(step) for step in problems]
    return next((messages for messages in results if messages.height), results[0])


def _may_be_row_id(table: RemoteTable, name: str) -> bool:
    dtype = table.types[name].dtype
    return dtype in (None, pl.String) or dtype.is_integer()


def _build_row_id_check(table: RemoteTable, name: str) -> Step:
    return load_view(
        "backends/row_id_column",
        cells=table.cells,
        column_name=name,
        column=Sql(table.get_column_sql(name)),
        min_distinct_fraction=MIN_AGREEMENT,
        min_distinct_count=MIN_CASE_COUNT,
    )
