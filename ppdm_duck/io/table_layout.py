"""The layout `table`, in which each `column=value` is an item."""

from collections.abc import Sequence

import polars as pl

from ppdm_duck.engine.steps import Sql, Step, load_view, quote_literal
from ppdm_duck.identity import WHITESPACE
from ppdm_duck.io.bins import Bins, format_bin_labels

CELLS_COLUMN = "ppdm_cells"  # each mined column's name and item

_BIN_BRANCH_TEMPLATE = """\
when lower(trim(ppdm_names[column_index])) = lower(trim({name})) then coalesce(
    {label}, case when text is not null then error({error_message}) end
)"""


def add_value_items(table: Step, item_selector: list[str] | Sql, bins: Bins | None) -> Step:
    """Return `table` with each row's items as a list, and with `CELLS_COLUMN`."""
    branches = (
        _BIN_BRANCH_TEMPLATE.format(
            name=quote_literal(name),
            label=build_bin_label_sql("try_cast(text as double)", edges),
            error_message=quote_literal(
                f'DataError: bins names "{name}", which holds more than numbers. '
                "Set the other values to null."
            ),
        )
        for name, edges in (bins or {}).items()
    )
    return load_view(
        "io/packed_table.duckdb",
        table=table,
        item_selector=item_selector,
        bin_branches=Sql("\n".join(branches)),
        whitespace=WHITESPACE,
    )


def build_bin_label_sql(number: str, edges: Sequence[float]) -> str:
    """Return SQL for the label of the bin that contains `number`, an SQL expression."""
    conditions = [*(f"< '{edge!r}'::double" for edge in edges), "is not null"]
    branches = (
        f"when {number} {condition} then {quote_literal(label)}"
        for condition, label in zip(conditions, format_bin_labels(edges), strict=True)
    )
    return f"case {' '.join(branches)} end"


def find_unmined_bins(
    table: Step, item_selector: list[str] | Sql, bins: Bins | None
) -> tuple[Step, ...]:
    """Return the problem steps for names in `bins` that are not item columns."""
    if not bins:
        return ()
    return (
        load_view(
            "io/unmined_bins.duckdb", table=table, item_selector=item_selector, binned_names=[*bins]
        ),
    )


def add_nulled_column_names(cells: Step) -> Step:
    """Return edited `cells` with `nulled_columns`, the columns whose item each row has lost."""
    return load_view("io/nulled_cells.duckdb", cells=cells)


def set_cells_to_null(rows: pl.DataFrame, nulled_columns: pl.Series) -> pl.DataFrame:
    """Return `rows` with null in the columns that each row's list in `nulled_columns` names."""
    names = nulled_columns.explode().drop_nulls().unique()
    indices = pl.int_range(rows.height, eager=True)
    return rows.with_columns(
        rows[name]
        .rename("")  # Series methods take `^a$` and `*` for patterns.
        .gather(indices.set(nulled_columns.list.contains(name).fill_null(False), None))
        .rename(name)
        for name in names
    )
