"""The layouts in which a table can store baskets, and their conversion to one item column."""

from typing import TYPE_CHECKING, Any, NamedTuple

import polars as pl

from ppdm_duck.engine.steps import Sql, Step, load_view, quote_identifier, quote_literal
from ppdm_duck.io import onehot
from ppdm_duck.io.table_layout import (
    CELLS_COLUMN,
    add_nulled_column_names,
    add_value_items,
    find_unmined_bins,
    set_cells_to_null,
)

if TYPE_CHECKING:
    from ppdm_duck.io.columns import ColumnOptions


class PackedTable(NamedTuple):
    """A table whose items are in one column, the columns added for that, and its checks."""

    rows: Step
    item_column: str
    added_columns: tuple[str, ...] = ()
    problems: tuple[Step, ...] = ()


class LayoutType:
    """The base layout: one column of items or of lists. SQL tells them apart at bind time."""

    is_wide = False  # whether a row's items are spread over several columns
    has_row_per_item = False
    has_flag_columns = False  # whether each item is a column, dropped if it loses every occurrence
    derives_items = False  # whether items are made from column names and values
    can_hold_unknowns = True  # whether a column `ppdm_unknown` can be added
    is_text_file = False

    def pack_items(self, table: Step, columns: ColumnOptions) -> PackedTable:
        """Return `table` with each row's items in one column."""
        return PackedTable(table, columns.item_columns[0])

    def unpack_items(self, cells: Step, columns: ColumnOptions) -> Step:
        """Return `cells` in this layout, with a column `ppdm_position`."""
        return load_view(
            "io/unpacked_items.duckdb",
            cells=cells,
            item_column=Sql(quote_identifier(columns.item_columns[0])),
        )

    def select_edited_values(self, cells: Step) -> tuple[Step, str]:
        """Return a step on edited `cells`, and its column with the `values` for `replace_items`."""
        return cells, "item" if self.has_row_per_item else "items"

    def replace_items(
        self, rows: pl.DataFrame, values: pl.Series, columns: ColumnOptions
    ) -> pl.DataFrame:
        """Return `rows` with the edited `values` of each row, in the rows' own types."""
        return rows.with_columns(self.create_item_columns(values, rows, columns))

    def create_item_columns(
        self, values: pl.Series, original: pl.DataFrame, columns: ColumnOptions
    ) -> list[pl.Series]:
        """Return the item columns that hold `values`, in the types that they have in `original`."""
        [name] = columns.item_columns
        dtype: Any = original.schema[name]
        return [values.cast(pl.List(dtype.inner) if dtype.is_nested() else dtype).alias(name)]


class RowsLayout(LayoutType):
    """One row for each basket and item."""

    has_row_per_item = True


class LinesLayout(LayoutType):
    """A text file with one basket on each line, which is read as lists."""

    is_text_file = True
    can_hold_unknowns = False


class OneHotLayout(LayoutType):
    """One row for each basket, and a true-or-false column for each item."""

    is_wide = has_flag_columns = True
    can_hold_unknowns = False

    def pack_items(self, table: Step, columns: ColumnOptions) -> PackedTable:
        rows = load_view(
            "io/packed_onehot.duckdb", table=table, item_selector=_build_item_selector(columns)
        )
        return PackedTable(rows, onehot.ITEMS_COLUMN, (onehot.ITEMS_COLUMN,))

    def unpack_items(self, cells: Step, columns: ColumnOptions) -> Step:
        return load_view(
            "io/unpacked_onehot.duckdb", cells=cells, non_item_names=_list_non_item_columns(columns)
        )

    def replace_items(
        self, rows: pl.DataFrame, values: pl.Series, columns: ColumnOptions
    ) -> pl.DataFrame:
        flags = self.create_item_columns(values, rows, columns)
        return rows.with_columns(flags).drop(
            set(columns.item_columns) - {flag.name for flag in flags}
        )

    def create_item_columns(
        self, values: pl.Series, original: pl.DataFrame, columns: ColumnOptions
    ) -> list[pl.Series]:
        return list(onehot.convert_from_lists(values, original[columns.item_columns]))


class TableLayout(LayoutType):
    """An ordinary table, in which each `column=value` is an item and a deletion leaves a null."""

    is_wide = derives_items = True
    can_hold_unknowns = False

    def pack_items(self, table: Step, columns: ColumnOptions) -> PackedTable:
        item_selector = _build_item_selector(columns)
        return PackedTable(
            add_value_items(table, item_selector, columns.bins),
            onehot.ITEMS_COLUMN,
            (onehot.ITEMS_COLUMN, CELLS_COLUMN),
            find_unmined_bins(table, item_selector, columns.bins),
        )

    def unpack_items(self, cells: Step, columns: ColumnOptions) -> Step:
        return load_view("io/unpacked_table.duckdb", nulled_cells=add_nulled_column_names(cells))

    def select_edited_values(self, cells: Step) -> tuple[Step, str]:
        return add_nulled_column_names(cells), "nulled_columns"

    def replace_items(
        self, rows: pl.DataFrame, values: pl.Series, columns: ColumnOptions
    ) -> pl.DataFrame:
        return set_cells_to_null(rows, values)


LAYOUT_TYPES: dict[str | None, LayoutType] = {
    None: LayoutType(),
    "rows": RowsLayout(),
    "lists": LayoutType(),
    "onehot": OneHotLayout(),
    "table": TableLayout(),
    "lines": LinesLayout(),
}


def _build_item_selector(columns: ColumnOptions) -> list[str] | Sql:
    """Return the argument of DuckDB's `columns(...)`: the item columns, or else all the others."""
    other_columns = quote_literal(_list_non_item_columns(columns))
    return columns.item_columns or Sql(
        f"lambda name: not list_contains({other_columns}, lower(name))"
    )


def _list_non_item_columns(columns: ColumnOptions) -> list[str]:
    return [
        name.lower()
        for name in [*columns.basket_columns, *columns.kept_columns, *columns.withheld_columns]
    ]
