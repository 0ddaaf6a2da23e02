"""The declaration of a hiding method."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Literal

from ppdm_duck.engine.steps import ScalarUdf, Step
from ppdm_duck.hiding.edit_types import DELETE, EditType
from ppdm_duck.hiding.problem import HidingProblem
from ppdm_duck.options import DUCKDB, POSTGRES, SCRIPT, SPARK


@dataclass(frozen=True)
class Method:
    """An algorithm that chooses edits, and the options and backends that it supports."""

    propose: Callable[[HidingProblem], Step]  # builds the proposal that `edit_type` applies
    family: str  # its category in the table of methods, such as "ranking"
    citation: str
    supported_options: Collection[str] = ()  # the method-specific options that it accepts
    edit_type: EditType = DELETE
    hidden_by: Literal["support", "confidence", "interval"] = "support"
    udfs: Collection[ScalarUdf] = ()  # the Python functions that its steps call
    always_hides: bool = True  # if False, its result may fail the recount
    # Builds a lower bound on the number of itemsets that any solution loses.
    lower_bound: Callable[[HidingProblem], Step] | None = None
    is_portable: bool = False  # whether it is plain SQL, and so compiles to a script
    secret_form: Literal["rule", "item"] | None = None  # required of every secret
    supports_groups: bool = True  # whether it can hide in the groups of `by` and `period`

    @property
    def supports_taxonomy(self) -> bool:
        """Whether it accepts a taxonomy, under which one victim can delete several items."""
        return self.is_portable or self.family == "search"

    @property
    def engines(self) -> list[str]:
        """The names of the supported backends, plus "Polars", which runs on the DuckDB backend.

        PostgreSQL and Spark support only deletions, and a script cannot call Python.
        """
        is_deleting = self.edit_type is DELETE and self.hidden_by == "support"
        warehouses = [POSTGRES, SPARK] if is_deleting or self.is_portable else []
        return [DUCKDB, "Polars", *warehouses, *[SCRIPT] * self.is_portable]
