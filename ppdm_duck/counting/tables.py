"""Convert a table in any layout to the form that the steps read, and back to its layout."""

from dataclasses import dataclass
from functools import cached_property

from ppdm_duck.counting.baskets import Baskets
from ppdm_duck.counting.taxonomy import add_ancestors, read_ancestry
from ppdm_duck.engine.steps import (
    Sql,
    Step,
    add_assertions,
    load_view,
    materialize_step,
    quote_identifier,
    sort_rows,
)
from ppdm_duck.errors import DataError, OptionError
from ppdm_duck.io.columns import ColumnOptions, check_column_names
from ppdm_duck.io.source import Source


@dataclass(frozen=True)
class Table:
    """The rows of a user's table, in the columns that the steps read.

    `cells` has one row per source row: its `position`, its `basket`, its value in the item column
    as `item` or, for a list, `items`, and a struct `record` of the source columns.
    """

    cells: Step
    problems: tuple[Step, ...] = ()
    ancestry: Step | None = None

    @cached_property
    def baskets(self) -> Baskets:
        """The table as lines of `basket` and `item`."""
        base_baskets = Baskets(load_view("counting/lines.duckdb", cells=self.cells), self.problems)
        return add_ancestors(base_baskets, self.ancestry)

    def get_column_sql(self, name: str) -> str:
        """Return SQL that reads the user's column `name` from `cells`."""
        return f"record.{quote_identifier(name)}"


def read_table(table: Step, columns: ColumnOptions, *, has_verified_columns: bool = False) -> Table:
    """Map a table's columns to those that the steps read.

    If `has_verified_columns` is true, the check for missing and reserved names is skipped.
    """
    if columns.layout_type.is_text_file:
        raise OptionError("layout='lines' is only for files. In SQL, split each line into a list.")
    id_expressions = [f"source.{quote_identifier(name)}" for name in columns.basket_columns]
    problems: tuple[Step, ...] = ()
    if not has_verified_columns and columns.all_columns:
        check_column_names(columns.all_columns)
        problems = (
            load_view(
                "counting/checks/missing_columns.duckdb",
                table=table,
                column_names=columns.all_columns,
            ),
        )
        nulls = ", ".join(f"null as {quote_identifier(name)}" for name in columns.all_columns)
        table = load_view("counting/pad_missing_columns.duckdb", table=table, nulls=Sql(nulls))
    checked_table = add_assertions(table, DataError, *problems)
    problems += tuple(
        load_view("counting/checks/null_baskets", table=checked_table, name=name, column=Sql(key))
        for name, key in zip(columns.basket_columns, id_expressions, strict=True)
    )
    table, item, added_columns, layout_problems = columns.layout_type.pack_items(table, columns)
    problems += layout_problems
    record_columns = [*columns.all_columns, *added_columns] if columns.item_columns else Sql("*")
    records = load_view(
        "counting/records.duckdb",
        table=table,
        basket_sql=Sql(_build_basket_id_sql(id_expressions)),
        item_sql=Sql(f"source.{quote_identifier(item)}"),
        record_columns=record_columns,
    )
    # Without id columns the row number is the basket id, so it must be computed only once.
    cells = load_view(
        "counting/cells.duckdb", records=records if id_expressions else materialize_step(records)
    )
    ancestry = None if columns.taxonomy is None else read_ancestry(columns.taxonomy)
    return Table(cells, problems, ancestry)


def read_source(source: Source) -> Table:
    """Read the table of a Python source."""
    return read_table(*source.build_step(), has_verified_columns=True)


def restore_layout(cells: Step, columns: ColumnOptions) -> Step:
    """Return `cells` in the layout and columns of their source, plus `ppdm_position`."""
    return columns.layout_type.unpack_items(cells, columns)


def drop_positions(rows: Step) -> Step:
    """Return the result of `restore_layout` without `ppdm_position`, in any order."""
    return Step("unordered", "select * exclude (ppdm_position) from $rows", {"rows": rows})


def restore_row_order(rows: Step, columns: ColumnOptions) -> Step:
    """Return the result of `restore_layout` in source order, without private columns."""
    private_columns = ", ".join(map(quote_identifier, ["ppdm_position", *columns.withheld_columns]))
    return sort_rows(rows, select=f"* exclude ({private_columns})", by="ppdm_position")


def _build_basket_id_sql(id_expressions: list[str]) -> str:
    if not id_expressions:
        return "row_number() over () - 1"
    return (
        id_expressions[0]
        if len(id_expressions) == 1
        else f"struct_pack({', '.join(id_expressions)})"
    )
