"""The public functions that list and compare hiding methods."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import polars as pl

from ppdm_duck.formatting import Report
from ppdm_duck.hiding.methods import METHODS
from ppdm_duck.io import dataframes
from ppdm_duck.io.columns import ensure_list
from ppdm_duck.io.paths import Paths
from ppdm_duck.io.patterns import read_patterns
from ppdm_duck.publishing.method_comparison import build_comparison_report, compare_methods
from ppdm_duck.results import Renderable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from ppdm_duck.surfaces.api.table_type import TableT


@dataclass(frozen=True, repr=False)
class MethodComparison[Table](Renderable):
    """The result of `compare`.

    Attributes:
        table: One row of metrics per method, in the type of the data.
    """

    table: Table
    _rows: pl.DataFrame

    def chart(self) -> Figure:
        """Draw the lost itemsets, edits and seconds as bars.

        Returns:
            A matplotlib figure.

        Raises:
            ExtraError: The `plots` extra is not installed.
        """
        from ppdm_duck.plots.comparison import draw_comparison

        return draw_comparison(self._rows)

    def build_report(self) -> Report:
        """Return the metrics of each method, or the reason why it failed."""
        return build_comparison_report(self._rows)


def methods() -> pl.DataFrame:
    """List the hiding methods.

    Returns:
        Each method's `name`, `family`, type of `edit`, `promise` (the measure that it hides by),
        supported `engines` and `citation`.

    Example:
        >>> import ppdm_duck as ppdm
        >>> ppdm.methods().filter(name="search")["promise"].item()
        'support'
    """
    rows = [
        (
            name,
            method.family,
            method.edit_type.name,
            method.hidden_by,
            method.engines,
            method.citation,
        )
        for name, method in METHODS.items()
    ]
    return pl.DataFrame(
        rows, ["name", "family", "edit", "promise", "engines", "citation"], orient="row"
    )


def compare(
    data: TableT | Paths, secrets: Any, *, methods: Sequence[str] | None = None, **options: Any
) -> MethodComparison[TableT]:
    """Run one job with several methods, and audit each release. No release is returned.

    Args:
        data: A Polars, pandas or Arrow table, a DuckDB relation, or the path of files.
        secrets: A list of itemsets and `Rule`s, or a table or file with the column `itemset`, or
            with `antecedent` and `consequent`.
        methods: The methods to run. The default is all that hide by support and, with
            `min_confidence`, the others too. It excludes "reconstruct", whose baskets are
            synthetic, and "exact", which can take minutes.
        **options: The options of `hide`, except `method`, `previous`, `ledger`, `dry_run` and
            `into`.

    Returns:
        An object with `table` and `chart()`. Each row of `table` has the `method`, its `promise`
        (the measure that it hides by), the hiding `failure`, the counts of `lost` itemsets,
        `ghosts` and `edits`, the `weakness`, the `seconds` that `hide` took, and any `lower_bound`
        on `lost`. A method that rejects the job or fails verification has only an `error`.

    Raises:
        OptionError: `methods` is invalid, or the options are invalid for every method.
        DataError: The data cannot be read, or appears to be misread.
        SecretError: A secret is malformed, or names an item that the data lacks.

    Example:
        >>> import ppdm_duck as ppdm
        >>> lines, columns = ppdm.demo_store(2000), {"basket": "order_id", "item": "sku"}
        >>> secrets = [["skim milk", "green paper"]]
        >>> comparison = ppdm.compare(lines, secrets, methods=["swa"], **columns, min_count=40)
        >>> comparison.table["method", "failure"].rows()
        [('swa', 0.0)]
    """
    names = None if methods is None else ensure_list(methods)
    rows = compare_methods(data, read_patterns(secrets), names, options)
    return MethodComparison(dataframes.convert_to_input_type(data, rows.clone()), rows)
