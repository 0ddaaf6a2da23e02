"""The last stage of a release: check the kept columns of the remaining rows, and rewrite them."""

from collections.abc import Sequence

from ppdm_duck.engine.steps import Sql, Step, load_view, quote_identifier
from ppdm_duck.io.columns import ColumnOptions, ensure_list
from ppdm_duck.side_channels.column_values import KeptColumnValues
from ppdm_duck.side_channels.numbering import Numberings
from ppdm_duck.side_channels.options import ColumnRewriteOptions
from ppdm_duck.side_channels.pseudonyms import pseudonymize_columns
from ppdm_duck.side_channels.totals import Totals


def plan_public_rows(
    original: Step,
    remaining: Step,
    columns: ColumnOptions,
    rewrites: ColumnRewriteOptions,
    reference: Step | None = None,
) -> tuple[Step, list[Step]]:
    """Return the `remaining` rows with their columns rewritten, and the checks on kept columns.

    All rows have a `ppdm_position`. Relations between columns are sought in `reference`, by default
    the `original`. Each check yields a `message` if a column would mark the edited baskets.
    """
    rewrites, rows = rewrites.resolve_columns(columns), remaining
    renumber, recompute = ensure_list(rewrites.renumber), ensure_list(rewrites.recompute)
    pseudonymize = ensure_list(rewrites.pseudonymize)
    values = KeptColumnValues(original, remaining, columns, reference or original)
    problems = []
    if values.names:
        numberings, totals = Numberings(values), Totals(values, rewrites)
        rows = _rewrite_columns(rows, renumber, numberings.renumber_values(renumber))
        rows = _rewrite_columns(rows, recompute, totals.recompute_values())
        problems = [numberings.find_problems(rewrites), totals.find_problems()]
    return pseudonymize_columns(rows, pseudonymize, rewrites.key), problems


def _rewrite_columns(rows: Step, names: Sequence[str], new_values: Step) -> Step:
    for name in names:
        column = Sql(quote_identifier(name))
        rows = load_view(
            "side_channels/rewritten_rows.duckdb",
            rows=rows,
            new_values=new_values,
            name=name,
            column=column,
        )
    return rows


def add_positions(rows: Step) -> Step:
    """Return `rows` with their index as `ppdm_position`."""
    return load_view("side_channels/row_positions", rows=rows)
