"""The ways in which a method can change a table: delete, insert, block or rebuild."""

from collections.abc import Iterator, Sequence

from ppdm_duck.counting.baskets import Baskets, add_normalized_items
from ppdm_duck.counting.tables import Table
from ppdm_duck.engine.steps import (
    Sql,
    Step,
    add_assertions,
    load_build_side,
    load_materialized,
    load_view,
    quote_identifier,
)
from ppdm_duck.errors import RecountError
from ppdm_duck.hiding.problem import HidingProblem
from ppdm_duck.io.columns import UNKNOWN_COLUMN, ColumnOptions


class EditType:
    """Converts a method's proposal to edits, and applies them.

    A proposal to delete is a step of victims, with the columns `basket` and `normalized_item`.
    """

    name: str
    adds_cells = False  # whether the release has cells that the table lacks
    has_unknowns = False  # whether the release has the column `ppdm_unknown`
    is_synthetic = False  # whether the release has none of the table's own rows

    def build_edits(self, problem: HidingProblem, proposal: Step) -> Step:
        """Return the `action` on each `basket` and `item`, and its `cost` if a column gives one."""
        raise NotImplementedError

    def apply_edits(
        self, table: Table, proposal: Step, edits: Step, id_columns: Sequence[str]
    ) -> Step:
        """Return the cells of `table` after the edits. `id_columns` hold its basket ids."""
        raise NotImplementedError

    def find_layout_conflicts(self, method: str, columns: ColumnOptions) -> Iterator[str]:
        """Yield a message if the layout cannot store the edits of `method`."""
        layout = columns.layout_type
        if layout.derives_items and self is not DELETE:
            yield f"layout='table' requires a method that deletes; got method={method!r}."
        elif self.has_unknowns and not layout.can_hold_unknowns:
            yield (
                f"method={method!r} adds the column {UNKNOWN_COLUMN!r} and requires "
                f"layout='rows' or 'lists'; got layout={columns.layout!r}."
            )


class Deletion(EditType):
    """Deletes every variant and every row of a victim item from its basket."""

    name = "delete"

    def build_edits(self, problem: HidingProblem, proposal: Step) -> Step:
        variants = _expand_variants(problem, proposal)
        edits = load_build_side(
            "hiding/edits/deletion_edits",
            victim_variants=variants,
            matching_lines=problem.secrets.matching_lines,
        )
        edits = problem.secrets.baskets.expand_edits(edits)
        if problem.options.protect is not None:
            protected_deletions = load_view(
                "hiding/checks/protected_item_deleted",
                victim_variants=variants,
                protected_cells=problem.protected_cells,
            )
            edits = add_assertions(edits, RecountError, protected_deletions)
        if problem.options.cost is not None:
            edits = load_view("hiding/edits/add_costs", edits=edits, costs=problem.costs)
        return edits

    def apply_edits(
        self, table: Table, proposal: Step, edits: Step, id_columns: Sequence[str]
    ) -> Step:
        return delete_victims(table, edits)


class Insertion(EditType):
    """Adds items to baskets. The proposal also has the `item` to write, and `was_present`."""

    name = "insert"
    adds_cells = True

    def build_edits(self, problem: HidingProblem, proposal: Step) -> Step:
        variants = _expand_variants(problem, proposal)
        # An edited item need not be in a secret, so `matching_lines` could omit it.
        present_variants = load_build_side(
            "hiding/edits/present_variants",
            victim_variants=variants,
            lines=problem.secrets.baskets.lines,
        )
        return load_build_side(
            "hiding/edits/insert_or_block_edits.duckdb",
            present_variants=present_variants,
            proposal=proposal,
            is_blocking=self.has_unknowns,
        )

    def apply_edits(
        self, table: Table, proposal: Step, edits: Step, id_columns: Sequence[str]
    ) -> Step:
        blocked = Step("blocked", "from $edits where action = 'block'", {"edits": edits})
        record = (
            f"struct_insert(record, {UNKNOWN_COLUMN} := unknown)" if self.has_unknowns else "record"
        )
        return load_view(
            "hiding/edits/insert_or_block_cells.duckdb",
            cells=table.cells,
            remaining_cells=delete_victims(table, blocked),
            proposal=proposal,
            is_blocking=self.has_unknowns,
            record_expression=Sql(record),
        )


class Blocking(Insertion):
    """Marks cells as unknown, whether or not the basket contains the item."""

    name = "block"
    has_unknowns = True


class Reconstruction(EditType):
    """Replaces the table with synthetic baskets. The proposal is their lines."""

    name = "rebuild"
    is_synthetic = True

    def build_edits(self, problem: HidingProblem, proposal: Step) -> Step:
        return load_view("hiding/reconstruction/rebuild_edits", lines=problem.secrets.baskets.lines)

    def apply_edits(
        self, table: Table, proposal: Step, edits: Step, id_columns: Sequence[str]
    ) -> Step:
        record = "record"
        for name in map(quote_identifier, id_columns):
            basket_id = f"cast_to_type(basket_number, record.{name})"
            record = f"struct_update({record}, {name} := {basket_id})"
        return load_view(
            "hiding/reconstruction/synthetic_cells.duckdb",
            cells=table.cells,
            synthetic_lines=proposal,
            record_expression=Sql(record),
        )


DELETE, INSERT, BLOCK, REBUILD = Deletion(), Insertion(), Blocking(), Reconstruction()


def build_victim_edits(baskets: Baskets, victims: Step) -> Step:
    """Return the edits that delete every variant of each `basket` and `item` in `victims`."""
    normalized_victims = add_normalized_items(victims, is_normalized=True)
    edits = load_materialized(
        "hiding/edits/victim_variants",
        victims=normalized_victims,
        item_variants=baskets.normalized_items,
    )
    return baskets.expand_edits(edits)


def delete_victims(table: Table, edits: Step) -> Step:
    """Return the table's cells after the deletions, whether they hold items or lists."""
    remaining = load_view("hiding/edits/delete_victims", rows=table.cells, edits=edits)
    return load_view("hiding/edits/delete_from_lists.duckdb", cells=remaining, edits=edits)


def _expand_variants(problem: HidingProblem, victims: Step) -> Step:
    return load_view(
        "hiding/edits/victim_variants", victims=victims, item_variants=problem.secrets.item_variants
    )
