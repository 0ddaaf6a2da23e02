"""Proxy columns, such as a description, which a recipient could mine in place of the item."""

from collections.abc import Callable
from dataclasses import replace

from ppdm_duck.counting.baskets import Baskets, build_normalized_item_sql
from ppdm_duck.counting.patterns import PatternMatches
from ppdm_duck.counting.tables import Table
from ppdm_duck.counting.taxonomy import add_ancestors
from ppdm_duck.engine.steps import (
    Sql,
    Step,
    load_build_side,
    load_materialized,
    load_view,
    materialize_step,
)
from ppdm_duck.io.columns import ColumnOptions
from ppdm_duck.side_channels.column_values import (
    MIN_AGREEMENT,
    MIN_CASE_COUNT,
    build_text_sql,
    number_columns,
    sample_cells,
)
from ppdm_duck.side_channels.options import list_extra_columns


def find_proxy_problems(
    original: Table,
    released: Table,
    columns: ColumnOptions,
    secrets: PatternMatches,
    build_bounds: Callable[[Baskets], Step],
    sample: Step | None = None,
) -> list[Step]:
    """Return a step with a `message` if a secret violates a limit when counted by proxy columns.

    All proxy columns are recounted together, because a recipient can read them together. They are
    sought in `sample`, which defaults to a sample of the original's cells.
    """
    if not (names := list_extra_columns(columns)):
        return []

    def read_labels(table: Table, cells: Step, numbered_columns: Step) -> Step:
        return load_view(
            "side_channels/labels",
            cells=cells,
            numbered_columns=numbered_columns,
            text_expression=Sql(build_text_sql(table, names)),
            normalized_label=build_normalized_item_sql("label_text"),
        )

    proxy_columns = load_build_side(
        "side_channels/proxy_columns.duckdb",
        line_labels=materialize_step(
            read_labels(original, sample or sample_cells(original.cells), number_columns(names))
        ),
        normalized_item=build_normalized_item_sql("item"),
        min_agreement=MIN_AGREEMENT,
        min_case_count=MIN_CASE_COUNT,
    )
    proxy_lines = load_materialized(
        "side_channels/proxy_lines",
        original_labels=read_labels(original, original.cells, proxy_columns),
        released_labels=read_labels(released, released.cells, proxy_columns),
        pattern_items=secrets.baskets.expand_pattern_items(secrets.pattern_items),
    )
    baskets = released.baskets.without_ancestors
    lines = load_view(
        "side_channels/lines_with_proxies", lines=baskets.lines, proxy_lines=proxy_lines
    )
    bounds = build_bounds(
        add_ancestors(replace(baskets, lines=lines, problems=()), released.ancestry)
    )
    proxy_names = Step(
        "proxy_names", "select distinct name from $proxy_lines", {"proxy_lines": proxy_lines}
    )
    return [
        load_view("side_channels/proxy_violations.duckdb", proxy_names=proxy_names, bounds=bounds)
    ]
