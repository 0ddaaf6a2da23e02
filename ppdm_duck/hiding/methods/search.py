"""The default method: one call of the local search in `kernels/local_search/`."""

from typing import TYPE_CHECKING

import polars as pl

from ppdm_duck.engine.steps import Step, create_empty_relation, load_materialized
from ppdm_duck.engine.udfs import declare_table_udf
from ppdm_duck.hiding.methods.kernel_input import (
    DELETION_COLUMNS,
    KERNEL_INPUT_TYPE,
    KernelInput,
    KernelInputEncoder,
)
from ppdm_duck.hiding.methods.method import Method
from ppdm_duck.hiding.problem import HidingProblem
from ppdm_duck.kernels.list_columns import to_ragged_array
from ppdm_duck.kernels.ragged import compute_offsets

if TYPE_CHECKING:
    from ppdm_duck.kernels.local_search import RatioConstraints

# A ratio constraint is one ratio limit in one group. See `RatioConstraints` for the fields.
_RATIO_CONSTRAINT_COLUMNS = {
    "limit_id": "bigint",
    "quota_id": "bigint",
    "count": "bigint",
    "baskets": "bigint",  # the size of the group
    "exempt_count": "bigint",
    "ratio": "double",
    "factors": "struct(items integer[], count bigint, supporting_baskets integer[])[]",
}
_RATIO_CONSTRAINTS_TYPE = f"struct({', '.join(map(' '.join, _RATIO_CONSTRAINT_COLUMNS.items()))})[]"


def propose_search(problem: HidingProblem) -> Step:
    """Minimize the lost frequent itemsets, and then the number or cost of the deletions."""
    encoder = KernelInputEncoder(problem)
    return encoder.decode_victims(encoder.call_udf(run_search, _encode_ratio_constraints(encoder)))


@declare_table_udf(
    "ppdm_kernel_search", [KERNEL_INPUT_TYPE, _RATIO_CONSTRAINTS_TYPE], DELETION_COLUMNS
)
def run_search(argument: pl.Series, ratio_rows: pl.Series) -> pl.DataFrame:
    """Run the local search, and return its deletions."""
    from ppdm_duck.kernels.local_search import search_with_ratio_constraints

    inputs = KernelInput(argument)
    constraints = _decode_ratio_constraints(ratio_rows.struct.unnest(), inputs.quotas)
    is_deleted = search_with_ratio_constraints(
        inputs.problem, constraints, seed=inputs.seed, effort=inputs.effort
    )
    return inputs.list_deletions(is_deleted)


def _encode_ratio_constraints(encoder: KernelInputEncoder) -> Step:
    problem = encoder.problem
    if (limits := problem.constraint_plan.ratio_limits) is None:
        return create_empty_relation(**_RATIO_CONSTRAINT_COLUMNS)
    factor_counts = limits.count_factors(problem.group_counts)
    return load_materialized(
        "hiding/kernel_input/ratio_constraints.duckdb",
        **encoder.encoding_steps,
        target_ratios=problem.build_target_ratios(limits.ratios),
        factors=limits.factors.rows,
        factor_ids=limits.factors.ids,
        factor_items=limits.factors.distinct_items,
        factor_supporting_baskets=factor_counts.supporting_baskets,
        factor_counts=factor_counts.counts,
    )


def _decode_ratio_constraints(ratio_rows: pl.DataFrame, quotas: pl.DataFrame) -> RatioConstraints:
    from ppdm_duck.kernels.local_search import RatioConstraints

    quota_indices = quotas.select("quota_id").with_row_index("quota_index")
    rows = ratio_rows.join(quota_indices, "quota_id").sort("limit_id", "quota_id")
    factors = rows["factors"].explode(empty_as_null=False).struct.unnest()
    return RatioConstraints(
        quotas=rows["quota_index"].cast(pl.Int64).to_numpy(),
        ratios=rows["ratio"].to_numpy(),
        group_sizes=rows["baskets"].to_numpy(),
        counts=rows["count"].to_numpy(),
        exempt_counts=rows["exempt_count"].to_numpy(),
        factor_offsets=compute_offsets(rows["factors"].list.len().to_numpy()),
        factors=to_ragged_array(factors["items"]),
        factor_counts=factors["count"].to_numpy(),
        factor_baskets=to_ragged_array(factors["supporting_baskets"]),
    )


METHODS = {
    "search": Method(
        propose_search,
        "search",
        "ppdm-duck",
        {"effort", "protect", "cost", "max_lift", "max_confidence"},
        udfs=[run_search],
    ),
}
