"""In-memory and file-backed input tables.

SQL computes which cells remain. Polars applies that to the source, so columns keep their types.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import polars as pl

from ppdm_duck.backends.base import SanitizedTable
from ppdm_duck.counting.blocked import read_blocked_table, read_possibly_blocked_source
from ppdm_duck.counting.groups import IS_CURRENT, IS_NEW
from ppdm_duck.counting.tables import Table, read_source, read_table
from ppdm_duck.engine.session import Session, open_session
from ppdm_duck.engine.steps import Step, create_frame_step, defer_frame, quote_identifier, sort_rows
from ppdm_duck.errors import OptionError
from ppdm_duck.io.columns import UNKNOWN_COLUMN, ColumnOptions, ensure_list, resolve_column_name
from ppdm_duck.io.compaction import remove_unused_categories
from ppdm_duck.io.source import Source

if TYPE_CHECKING:
    from ppdm_duck.hiding.edit_types import EditType
    from ppdm_duck.hiding.pipeline import Pipeline
    from ppdm_duck.side_channels.options import ColumnRewriteOptions


class History(NamedTuple):
    """The rows that a ledger has published, with the columns of the source."""

    rows: pl.DataFrame
    is_current: pl.Series  # whether each row's basket is released again
    source: Source  # the whole source, including the baskets that were published


@dataclass(frozen=True)
class SanitizedFrame(SanitizedTable):
    """A `SanitizedTable` that can be collected into memory.

    `collect` returns the edited source, and its public columns after the column rewrites.
    """

    collect: Callable[[Session], tuple[Source, pl.DataFrame]] = field(kw_only=True)


@dataclass(frozen=True)
class FrameTable:
    """An `InputTable` of rows in memory or in Parquet files.

    With `history`, `source` has only the new rows, and `table` also has the published ones.
    """

    source: Source
    history: History | None = None

    @property
    def columns(self) -> ColumnOptions:
        return self.source.columns

    @property
    def has_history(self) -> bool:
        return self.history is not None

    @cached_property
    def table(self) -> Table:
        return read_possibly_blocked_source(self._combined_source)

    def apply_edits(self, pipeline: Pipeline, rewrites: ColumnRewriteOptions) -> SanitizedFrame:
        from ppdm_duck.side_channels.public_rows import add_positions, plan_public_rows

        edit_type, source = pipeline.method.edit_type, self.source
        self._check_options(pipeline)
        rewrites = rewrites.resolve_columns(source.columns)
        cells = pipeline.apply_edits(self.table)
        edit_all_rows = cache(
            partial(_collect_edited_rows, self._combined_source, cells, edit_type)
        )

        @cache
        def edit_new_rows(session: Session) -> Source:
            return source.with_rows(edit_all_rows(session).filter(IS_NEW).drop(IS_NEW, IS_CURRENT))

        @cache
        def get_edited_source(session: Session) -> Source:
            return self._combined_source.with_rows(edit_all_rows(session))

        # With `history`, this returns only the new rows, not those that are released again.
        get_edited_new_source = edit_new_rows if self.history else get_edited_source
        all_rows = defer_frame(lambda session: get_edited_source(session).convert_for_sql())
        new_rows = defer_frame(lambda session: get_edited_new_source(session).convert_for_sql())
        reference_source = self.history.source if self.history else source
        public_rows, problems = plan_public_rows(
            add_positions(source.build_step()[0]),
            add_positions(new_rows if self.history else all_rows),
            source.sql_columns,
            rewrites,
            add_positions(reference_source.build_step()[0]),
        )

        def collect(session: Session) -> tuple[Source, pl.DataFrame]:
            release = get_edited_new_source(session)
            return release, _collect_public_rows(session, release, public_rows, rewrites)

        read_edited_table = read_blocked_table if edit_type.has_unknowns else read_table
        table = read_edited_table(
            all_rows, self._combined_source.sql_columns, has_verified_columns=True
        )
        return SanitizedFrame(table, public_rows, problems, collect=collect)

    @cached_property
    def _combined_source(self) -> Source:
        """The source, plus any published rows, flagged by `IS_NEW` and `IS_CURRENT`."""
        if (history := self.history) is None:
            return self.source
        published_rows = history.rows.with_columns(
            history.is_current.alias(IS_CURRENT), **{IS_NEW: False}
        )
        new_rows = (
            self.source.scan_rows().collect().with_columns(**{IS_CURRENT: True, IS_NEW: True})
        )
        rows = pl.concat([new_rows, published_rows], how="diagonal_relaxed")
        private = [*self.columns.withheld_columns, IS_CURRENT, IS_NEW]
        return Source(rows, rows.schema, replace(self.columns, private=private))

    def _check_options(self, pipeline: Pipeline) -> None:
        """Validate the options against the layout and the schema of the source."""
        options, schema = pipeline.problem.options, self.source.schema
        if (
            options.cost
            and not (dtype := schema[resolve_column_name(options.cost, [*schema])]).is_numeric()
        ):
            raise OptionError(
                f'cost must name a numeric column; got "{options.cost}", of type {dtype}.'
            )
        for conflict in pipeline.method.edit_type.find_layout_conflicts(
            options.method, self.columns
        ):
            raise OptionError(conflict)


def drop_from_source(source: Source, victims: pl.DataFrame) -> pl.DataFrame:
    """Return the rows of `source` without each `basket` and `item` in `victims`."""
    from ppdm_duck.hiding.edit_types import DELETE, build_victim_edits, delete_victims

    table = read_source(source)
    cells = delete_victims(table, build_victim_edits(table.baskets, create_frame_step(victims)))
    with open_session("Deleting") as session:
        return _collect_edited_rows(source, cells, DELETE, session)


def _collect_edited_rows(
    source: Source, cells: Step, edit_type: EditType, session: Session
) -> pl.DataFrame:
    """Return edited `cells` in the layout and the types of `source`."""
    if edit_type.is_synthetic:
        rows = _collect_synthetic_rows(source, cells, session)
    elif edit_type.adds_cells:
        rows = _collect_extended_rows(source, cells, session, has_unknowns=edit_type.has_unknowns)
    else:
        rows = _collect_remaining_rows(source, cells, session)
    source.check_unchanged()
    return remove_unused_categories(rows)


def _collect_remaining_rows(source: Source, cells: Step, session: Session) -> pl.DataFrame:
    """Return the rows of `source` that remain after deletions."""
    layout = source.columns.layout_type
    if layout.has_row_per_item:
        is_kept = np.zeros(source.scan_rows().select(pl.len()).collect().item(), np.bool_)
        positions = Step("positions", "select position from $cells", {"cells": cells})
        session.scan_batches(
            positions, lambda batch: is_kept.put(batch.to_series().to_numpy(), True)
        )
        return source.filter_rows(is_kept)
    step, column = layout.select_edited_values(cells)
    values = session.fetch_frame(sort_rows(step, select=column, by="position")).to_series()
    return layout.replace_items(source.scan_rows().collect(), values, source.columns)


def _collect_extended_rows(
    source: Source, cells: Step, session: Session, *, has_unknowns: bool
) -> pl.DataFrame:
    """Return the rows after edits that add items. Each copies the source row at its `origin`."""
    layout = source.columns.layout_type
    step, column = layout.select_edited_values(cells)
    select = f"origin, {column}, unknown"
    source_indices, items, unknowns = session.fetch_frame(
        sort_rows(step, select=select, by="position")
    )
    rows = layout.replace_items(source.scan_rows().collect()[source_indices], items, source.columns)
    if not has_unknowns:
        return rows
    return rows.with_columns(unknowns.cast(rows.schema[source.item_column]).alias(UNKNOWN_COLUMN))


def _collect_synthetic_rows(source: Source, cells: Step, session: Session) -> pl.DataFrame:
    """Return generated baskets, which have only basket and item columns."""
    columns, schema = source.columns, source.schema
    step, column = columns.layout_type.select_edited_values(cells)
    basket_numbers, items = session.fetch_frame(
        sort_rows(step, select=f"basket, {column}", by="position")
    )
    output_columns = [
        _convert_to_ids(basket_numbers, schema[name]).alias(name) for name in columns.basket_columns
    ]
    output_columns += columns.layout_type.create_item_columns(
        items, source.scan_rows().collect(), columns
    )
    return pl.DataFrame(
        sorted(output_columns, key=lambda series: schema.names().index(series.name))
    )


def _convert_to_ids(basket_numbers: pl.Series, dtype: pl.DataType) -> pl.Series:
    ids = basket_numbers.cast(dtype if dtype.is_numeric() else pl.String, strict=False)
    # A narrow integer type may overflow.
    return basket_numbers if ids.has_nulls() else ids


def _collect_public_rows(
    session: Session, release: Source, public_rows: Step, rewrites: ColumnRewriteOptions
) -> pl.DataFrame:
    """Return the release's public columns. Only the rewritten ones are fetched from SQL."""
    rows = release.rows
    assert isinstance(rows, pl.DataFrame)
    if rewrites.column_names:
        names = ", ".join(map(quote_identifier, rewrites.column_names))
        rewritten = session.fetch_frame(sort_rows(public_rows, select=names, by="ppdm_position"))
        # Restore the types, except for pseudonyms and Enums, whose new values would not fit.
        types = {
            name: rows.schema[name]
            for name in rewrites.column_names
            if name not in ensure_list(rewrites.pseudonymize) and rows.schema[name] != pl.Enum
        }
        rows = rows.with_columns(rewritten.cast(pl.Schema(types)).get_columns())
    return rows.drop(name for name in release.columns.withheld_columns if name != UNKNOWN_COLUMN)
