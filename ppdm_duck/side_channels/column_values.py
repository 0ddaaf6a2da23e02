"""The values of kept columns as the checks read them, and the evidence that a check requires.

Relations between columns are sought in a sample of baskets, so that the cost of the search does not
depend on the table's size. Only the relations found are then tested on the edited baskets.
A `column_number` is the 1-based index of a kept column in a row's lists of values.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from ppdm_duck.counting.tables import Table, read_table
from ppdm_duck.engine.steps import (
    Sql,
    Step,
    load_build_side,
    load_materialized,
    load_view,
    materialize_step,
    quote_identifier,
    quote_literal,
)
from ppdm_duck.io.columns import ColumnOptions
from ppdm_duck.side_channels.options import list_extra_columns

# Low enough that a sample still shows a relation which holds in nine baskets of ten.
MIN_AGREEMENT = 0.8
# Fewer cases than this can agree by chance.
MIN_CASE_COUNT = 10

_MAX_SAMPLED_BASKETS = 500

# Expressions on one kept column. A lambda over lists would copy each list once per element.
_DOUBLE = "try_cast({0} as double)"
_LENGTH = "case when typeof({0}) like '%]' then len(try_cast({0} as varchar[])) end"
_VALUE_EXPRESSIONS = {
    "lengths": _LENGTH,
    "numbers": f"case when isfinite({_DOUBLE}) then {_DOUBLE} else {_LENGTH} end",
    "integers": (
        f"case when typeof({{0}}) <> 'BOOLEAN' and {_DOUBLE} = floor({_DOUBLE}) "
        "then try_cast({0} as bigint)::hugeint end"
    ),
    "texts": "{0}::varchar",
}


@dataclass(frozen=True)
class KeptColumnValues:
    """The kept columns as numbers, before and after deletion. All rows have a `ppdm_position`."""

    original_rows: Step
    remaining_rows: Step
    columns: ColumnOptions
    # Relations are sought here, because a ledger run may add too few baskets to show one.
    reference_rows: Step

    @cached_property
    def names(self) -> list[str]:
        """The kept columns, ordered by `column_number`."""
        return list_extra_columns(self.columns)

    @cached_property
    def numbered_columns(self) -> Step:
        """The `column_number` of each `name`."""
        return number_columns(self.names)

    @cached_property
    def original(self) -> Step:
        """The values of each original row."""
        return self._read_values(self._read_cells(self.original_rows))

    @cached_property
    def remaining(self) -> Step:
        """The values of each remaining row."""
        return self._read_values(self._read_cells(self.remaining_rows))

    @cached_property
    def sample(self) -> Step:
        """The values of a sample of the baskets in `reference_rows`."""
        cells = sample_cells(self._read_cells(self.reference_rows))
        return materialize_step(self._read_values(cells))

    def read_baskets(self, baskets: Step) -> list[Step]:
        """Return `original` and `remaining`, restricted to each `basket` of `baskets`."""
        template = (
            "select * from $cells as cells "
            "semi join $baskets as selected on selected.basket = $basket"
        )
        inputs = {"baskets": baskets, "basket": self._basket_sql}
        return [
            self._read_values(
                Step("selected_cells", template, {"cells": self._read_cells(rows), **inputs})
            )
            for rows in (self.original_rows, self.remaining_rows)
        ]

    @property
    def _basket_sql(self) -> Sql:
        return Sql("cells.basket" if self.columns.basket_columns else "cells.record.ppdm_position")

    def _read_cells(self, rows: Step) -> Step:
        columns = replace(
            self.columns, private=[*self.columns.withheld_columns, "ppdm_position"], taxonomy=None
        )
        return read_table(rows, columns, has_verified_columns=True).cells

    def _read_values(self, cells: Step) -> Step:
        lists = {
            placeholder: _build_list_sql(self.names, expression)
            for placeholder, expression in _VALUE_EXPRESSIONS.items()
        }
        return load_view(
            "side_channels/column_values.duckdb", cells=cells, basket=self._basket_sql, **lists
        )


def number_columns(names: Sequence[str]) -> Step:
    """Return the `column_number` of each `name` in `names`."""
    return load_build_side("side_channels/numbered_columns.duckdb", names=names)


def build_text_sql(table: Table, names: Sequence[str]) -> str:
    """Return portable SQL for a cell's text in the column of `names` at `column_number`."""
    branches = (
        f"when {column_number} then cast({table.get_column_sql(name)} as varchar)"
        for column_number, name in enumerate(names, 1)
    )
    return f"case column_number {' '.join(branches)} end"


def sample_cells(cells: Step) -> Step:
    """Return the cells of a deterministic sample of baskets."""
    return load_materialized(
        "side_channels/sampled_cells.duckdb", cells=cells, max_baskets=_MAX_SAMPLED_BASKETS
    )


def filter_findings(findings: Step, condition: str) -> Step:
    """Return the `findings` that satisfy the SQL `condition`.

    They are a join's build side, so if there are none, the join ends without reading the table.
    """
    return Step(
        "filtered_findings",
        "from $findings where $condition",
        {"findings": findings, "condition": Sql(condition)},
        is_materialized=True,
        is_build_side=True,
    )


def build_name_condition(names: Sequence[str]) -> str:
    """Return the SQL condition that a finding's column is in `names`."""
    return f"list_contains({quote_literal(list(names))}::varchar[], name)"


def _build_list_sql(names: Sequence[str], expression: str) -> Sql:
    """Return a SQL list with `expression` applied to each of a cell's columns in `names`."""
    values = (expression.format(f"record.{quote_identifier(name)}") for name in names)
    return Sql(f"[{', '.join(values)}]")
