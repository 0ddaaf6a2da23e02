"""Read baskets for the miner in the groups that `by` defines."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ppdm_duck.counting.baskets import Baskets
from ppdm_duck.counting.tables import Table
from ppdm_duck.counting.taxonomy import GeneralizedBaskets
from ppdm_duck.engine.steps import (
    Sql,
    Step,
    load_build_side,
    load_view,
    quote_identifier,
    quote_literal,
)
from ppdm_duck.errors import OptionError
from ppdm_duck.io.columns import ColumnOptions, ensure_list, match_column_names
from ppdm_duck.kernels.ragged import Int32Array, RaggedArray
from ppdm_duck.mining.queries import ItemsetQuery


@dataclass(frozen=True)
class GroupedBaskets(Baskets):
    """Baskets whose id includes the `label` of their group."""

    label_names: list[str] = field(kw_only=True)

    @cached_property
    def groups(self) -> Step:
        """Each `label`, a struct of the group's columns, and a `number` that sorts as it does."""
        return load_build_side("mining/groups.duckdb", lines=self.lines)

    @cached_property
    def encoded(self) -> Step:
        """Each basket's `codes`, preceded by the number of its group."""
        return load_view(
            "mining/grouped_baskets.duckdb",
            lines=self.lines,
            dictionary=self.items,
            groups=self.groups,
            uniformity_check=Sql(" and ".join(map(_build_uniformity_check, self.label_names))),
        )


@dataclass(frozen=True)
class _GroupedGeneralizedBaskets(GroupedBaskets, GeneralizedBaskets):
    """Grouped baskets under a taxonomy."""


def get_query_columns(columns: ColumnOptions, query: ItemsetQuery) -> ColumnOptions:
    """Return `columns` with `keep` set to the `by` columns that `query` must read."""
    names = ensure_list(query.by)
    for name in names:
        if match_column_names(name, columns.item_columns):
            raise OptionError(f'by names the item column "{name}". Group by another column.')
        if match_column_names(name, query.columns):
            raise OptionError(f'by names "{name}", which the result has too. Rename that column.')
    return replace(
        columns,
        keep=[name for name in names if not match_column_names(name, columns.basket_columns)],
    )


def group_baskets(table: Table, names: list[str]) -> Baskets:
    """Return the baskets of `table`, grouped by the columns `names` if there are any."""
    if names:
        columns = ", ".join(
            f"{quote_identifier(name)} := {table.get_column_sql(name)}" for name in names
        )
        cells = load_view(
            "mining/grouped_cells.duckdb", cells=table.cells, label_fields=Sql(columns)
        )
        table = replace(table, cells=cells)
    baskets = table.baskets
    if not isinstance(baskets, GeneralizedBaskets):
        grouped = GroupedBaskets(baskets.lines, baskets.problems, label_names=names)
        return grouped if names else baskets
    baskets = replace(
        baskets, problems=(load_view("mining/unmatched_taxonomy", names=baskets.names),)
    )
    return _GroupedGeneralizedBaskets(**vars(baskets), label_names=names) if names else baskets


def split_off_groups(encoded: RaggedArray) -> tuple[RaggedArray, Int32Array]:
    """Split `GroupedBaskets.encoded` into the baskets and the group number of each."""
    start_offsets = encoded.offsets[:-1]
    baskets = RaggedArray(
        encoded.offsets - np.arange(encoded.size + 1), np.delete(encoded.values, start_offsets)
    )
    return baskets, encoded.values[start_offsets]


def _build_uniformity_check(name: str) -> str:
    """Return an aggregate that is true, or fails the query if the column varies in a basket."""
    message = (
        f'DataError: The column "{name}" varies within baskets, so it cannot group them. Give by '
        "columns that have one value on every row of a basket. If one id in two groups is two "
        f'baskets, add "{name}" to basket.'
    )
    value_hash = f"hash(lines.basket.label.{quote_identifier(name)})"
    return f"if(min({value_hash}) = max({value_hash}), true, error({quote_literal(message)}))"
