"""Pass a hiding problem to a kernel through a UDF, and decode the deletions that it returns."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ppdm_duck.engine.steps import ScalarUdf, Step, load_materialized, load_view
from ppdm_duck.hiding.encoding import build_canonical_codes
from ppdm_duck.hiding.problem import HidingProblem
from ppdm_duck.kernels.list_columns import to_ragged_array
from ppdm_duck.kernels.ragged import RaggedArray, drop_duplicates

if TYPE_CHECKING:
    from ppdm_duck.kernels.local_search import DeletionProblem

KERNEL_INPUT_TYPE = (
    "struct(baskets struct(basket_index integer, codes integer[])[], "
    "quotas struct(quota_id bigint, secret integer[], supporting_baskets integer[], "
    "required_reduction bigint)[], "
    "costs struct(basket_index integer, code integer, cost double)[], "
    "itemsets struct(itemset integer[], count bigint)[], "
    "threshold bigint, seed varchar, effort double)[]"
)
"""The SQL type of a UDF's first parameter, which `KernelInput` decodes."""
DELETION_COLUMNS = "basket_index integer, code integer"
"""The columns of a UDF's result: the index of a sensitive basket, and the code of an item."""

# A positive minimum keeps an item of cost 0 from being deleted unnecessarily.
_MIN_COST = 1e-3


@dataclass(frozen=True)
class KernelInputEncoder:
    """Builds the steps before and after a kernel call. They pass only the sensitive baskets."""

    problem: HidingProblem
    itemsets: Step | None = None  # the itemsets to preserve; by default, the frequent ones

    @cached_property
    def encoding_steps(self) -> dict[str, Step]:
        """The steps that map items and baskets to integers, by placeholder."""
        return {
            "canonical_codes": build_canonical_codes(self.problem.secrets),
            "basket_indices": load_materialized(
                "hiding/kernel_input/basket_indices.duckdb",
                sensitive_baskets=self.problem.sensitive_baskets,
            ),
        }

    def call_udf(self, udf: ScalarUdf, *extra_tables: Step) -> Step:
        """Return the rows of `udf`, called with the encoded problem and `extra_tables`."""
        steps = [self._encode_problem(), *extra_tables]
        tables = {f"rows_{index}": rows for index, rows in enumerate(steps)}
        arguments = ", ".join(f"(select list(entry) from ${name} as entry)" for name in tables)
        template = f"select unnest($udf({arguments}), max_depth := 2)"
        return Step("kernel_result", template, {"udf": udf, **tables}, is_materialized=True)

    def decode_victims(self, deletions: Step) -> Step:
        """Convert a UDF's `deletions` to victims: a `basket` and a `normalized_item`."""
        return load_view(
            "hiding/kernel_input/decode_deletions.duckdb",
            deletions=deletions,
            **self.encoding_steps,
        )

    def _encode_problem(self) -> Step:
        problem, encoding_steps = self.problem, self.encoding_steps
        return load_view(
            "hiding/kernel_input/kernel_input.duckdb",
            **encoding_steps,
            distinct_items=problem.secrets.patterns.distinct_items,
            quotas=problem.quotas,
            quota_baskets=problem.quota_baskets,
            encoded_costs=load_view(
                "hiding/kernel_input/encoded_costs.duckdb",
                costs=problem.costs,
                protected_cells=problem.protected_cells,
                **encoding_steps,
            ),
            encoded_baskets=load_view(
                "hiding/kernel_input/encoded_baskets.duckdb",
                sensitive_lines=problem.secrets.sensitive_lines,
                **encoding_steps,
            ),
            itemsets=self.itemsets or problem.constraint_plan.itemsets,
            threshold=problem.constraint_plan.damage_threshold,
            seed_row=problem.seed,
            effort=float(problem.options.effort or 1),
        )


class KernelInput:
    """A UDF's first argument, decoded. It sorts the rows, which SQL aggregates in any order."""

    def __init__(self, argument: pl.Series) -> None:
        self._row = argument.struct.unnest()
        self.threshold: int = self._row["threshold"].item()
        self.seed = int(self._row["seed"].item()[:15], 16)  # 60 bits of an MD5 digest
        self.effort: float = self._row["effort"].item()
        self.quotas = self._unpack_table("quotas").sort("quota_id")

    @cached_property
    def problem(self) -> DeletionProblem:
        """The quotas to satisfy and the itemsets to preserve, as arrays."""
        from ppdm_duck.kernels.local_search import DeletionProblem

        basket_codes = self._unpack_table("baskets").sort("basket_index")["codes"]
        baskets = drop_duplicates(to_ragged_array(basket_codes))
        supporting_baskets = to_ragged_array(self.quotas["supporting_baskets"])
        itemsets = self._unpack_table("itemsets")
        return DeletionProblem(
            baskets=baskets,
            costs=_align_costs(baskets, self._unpack_table("costs")),
            secrets=to_ragged_array(self.quotas["secret"]),
            supporting_baskets=supporting_baskets,
            # Published baskets count toward a secret but cannot be edited, which caps a quota.
            required_reductions=np.minimum(
                self.quotas["required_reduction"].to_numpy(), np.diff(supporting_baskets.offsets)
            ),
            itemsets=to_ragged_array(itemsets["itemset"]),
            slacks=itemsets["count"].to_numpy() - self.threshold,
        )

    def list_deletions(self, is_deleted: NDArray[np.bool_]) -> pl.DataFrame:
        """Convert a mask over `problem.baskets.values` to rows of `DELETION_COLUMNS`."""
        baskets, entries = self.problem.baskets, np.flatnonzero(is_deleted)
        basket_indices = np.searchsorted(baskets.offsets, entries, side="right") - 1
        return pl.DataFrame(
            {"basket_index": basket_indices.astype(np.int32), "code": baskets.values[entries]}
        )

    def _unpack_table(self, name: str) -> pl.DataFrame:
        return self._row[name].explode(empty_as_null=False, keep_nulls=False).struct.unnest()


def _align_costs(baskets: RaggedArray, cost_rows: pl.DataFrame) -> NDArray[np.float32]:
    """Return the cost of each entry of `baskets.values`: from `cost_rows`, or else 1."""
    costs = np.ones(len(baskets.values), np.float32)
    if not cost_rows.is_empty():
        basket_indices = np.repeat(np.arange(baskets.size), np.diff(baskets.offsets))
        entry_keys = basket_indices << 32 | baskets.values
        row_baskets = cost_rows["basket_index"].cast(pl.Int64).to_numpy()
        row_keys = row_baskets << 32 | cost_rows["code"].to_numpy()
        entries = np.minimum(np.searchsorted(entry_keys, row_keys), len(entry_keys) - 1)
        is_match = entry_keys[entries] == row_keys
        costs[entries[is_match]] = np.maximum(cost_rows["cost"].to_numpy()[is_match], _MIN_COST)
    return costs
