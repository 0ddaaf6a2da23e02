"""The input table of an SQL macro, which is part of the user's own DuckDB query."""

from dataclasses import dataclass
from functools import cached_property

from ppdm_duck.backends.base import SanitizedTable
from ppdm_duck.counting.blocked import read_blocked_table
from ppdm_duck.counting.tables import Table, drop_positions, read_table, restore_layout
from ppdm_duck.engine.steps import Step, materialize_step
from ppdm_duck.hiding.pipeline import Pipeline
from ppdm_duck.io.columns import ColumnOptions
from ppdm_duck.side_channels.options import ColumnRewriteOptions
from ppdm_duck.side_channels.public_rows import plan_public_rows


@dataclass(frozen=True)
class QueryTable:
    """An `InputTable` whose plan becomes one statement, and so cannot see the columns' types."""

    source: Step
    columns: ColumnOptions
    has_verified_columns: bool = False  # whether the columns are known to exist
    has_history = False

    @cached_property
    def table(self) -> Table:
        return read_table(self.source, self.columns, has_verified_columns=self.has_verified_columns)

    def apply_edits(self, pipeline: Pipeline, rewrites: ColumnRewriteOptions) -> SanitizedTable:
        columns = self.columns
        # Materialized, so that the published rows are exactly the verified rows.
        rows = materialize_step(
            restore_layout(pipeline.apply_edits(self.table, columns.basket_columns), columns)
        )
        read_edited_table = (
            read_blocked_table if pipeline.method.edit_type.has_unknowns else read_table
        )
        table = read_edited_table(drop_positions(rows), columns, has_verified_columns=True)
        original = restore_layout(self.table.cells, columns)
        return SanitizedTable(table, *plan_public_rows(original, rows, columns, rewrites))
