"""Methods that solve an integer linear program with HiGHS, in `kernels/ilp/`."""

from functools import partial

import polars as pl

from ppdm_duck.engine.steps import Step, create_empty_relation, load_view
from ppdm_duck.engine.udfs import declare_table_udf
from ppdm_duck.hiding.methods.kernel_input import (
    DELETION_COLUMNS,
    KERNEL_INPUT_TYPE,
    KernelInput,
    KernelInputEncoder,
)
from ppdm_duck.hiding.methods.method import Method
from ppdm_duck.hiding.problem import HidingProblem


def propose_ilp_baskets(problem: HidingProblem) -> Step:
    """Edit the fewest baskets, ignoring non-sensitive itemsets (Menon et al. 2005)."""
    no_itemsets = create_empty_relation(itemset="integer[]", count="bigint")
    encoder = KernelInputEncoder(problem, no_itemsets)
    return encoder.decode_victims(encoder.call_udf(solve_ilp_baskets))


def propose_ilp_inline(problem: HidingProblem) -> Step:
    """Preserve the border with the fewest deletions (Gkoulalas-Divanis and Verykios 2006)."""
    encoder = KernelInputEncoder(problem)
    return encoder.decode_victims(encoder.call_udf(solve_ilp_inline))


def propose_exact(problem: HidingProblem) -> Step:
    """Minimize the lost itemsets, starting from the solution of `search`."""
    encoder, solution = _get_exact_solution(problem)
    return encoder.decode_victims(
        load_view("hiding/ilp/unnest_deletions.duckdb", solution=solution)
    )


def build_exact_lower_bound(problem: HidingProblem) -> Step:
    """Return the `lower_bound` on lost itemsets that the same solver call proves."""
    _, solution = _get_exact_solution(problem)
    return Step("lower_bound", "select lower_bound from $solution", {"solution": solution})


def _get_exact_solution(problem: HidingProblem) -> tuple[KernelInputEncoder, Step]:
    """Cache the solver call on `problem`. Steps are shared by identity, so it then runs once."""
    cache = vars(problem)
    if __name__ not in cache:
        cache[__name__] = _build_exact_solution(problem)
    encoder, solution = cache[__name__]
    return encoder, solution


def _build_exact_solution(problem: HidingProblem) -> tuple[KernelInputEncoder, Step]:
    encoder, secrets = KernelInputEncoder(problem), problem.secrets
    variants = load_view(
        "hiding/ilp/basket_variants.duckdb",
        sensitive_lines=secrets.sensitive_lines,
        **encoder.encoding_steps,
    )
    min_basket_count = load_view(
        "hiding/ilp/min_basket_count",
        lines=secrets.baskets.lines,
        pattern_items=secrets.pattern_items,
    )
    damage_threshold = problem.constraint_plan.constraints.damage_threshold
    inputs = {"threshold": damage_threshold.build_threshold_step(min_basket_count)}
    min_threshold = Step("min_threshold", "select threshold from $threshold", inputs)
    return encoder, encoder.call_udf(solve_exact, variants, min_threshold)


@declare_table_udf("ppdm_kernel_ilp_baskets", [KERNEL_INPUT_TYPE], DELETION_COLUMNS)
def solve_ilp_baskets(argument: pl.Series) -> pl.DataFrame:
    """Return the deletions of `ilp_baskets`."""
    from ppdm_duck.kernels.ilp import minimize_edited_baskets

    inputs = KernelInput(argument)
    is_deleted = minimize_edited_baskets(inputs.problem, seed=inputs.seed, effort=inputs.effort)
    return inputs.list_deletions(is_deleted)


@declare_table_udf("ppdm_kernel_ilp_inline", [KERNEL_INPUT_TYPE], DELETION_COLUMNS)
def solve_ilp_inline(argument: pl.Series) -> pl.DataFrame:
    """Return the deletions of `ilp_inline`."""
    from ppdm_duck.kernels.ilp import preserve_border

    inputs = KernelInput(argument)
    is_deleted = preserve_border(inputs.problem, seed=inputs.seed, effort=inputs.effort)
    return inputs.list_deletions(is_deleted)


@declare_table_udf(
    "ppdm_kernel_exact",
    [
        KERNEL_INPUT_TYPE,
        "struct(basket_index integer, code integer, canonical_code integer)[]",
        "struct(threshold bigint)[]",
    ],
    f"deletions struct({DELETION_COLUMNS})[], lower_bound bigint",
)
def solve_exact(argument: pl.Series, variants: pl.Series, min_threshold: pl.Series) -> pl.DataFrame:
    """Return one row with the deletions of `exact` and a lower bound on the lost itemsets.

    The bound is valid at `min_threshold`, the lowest threshold that emptying baskets can cause.
    """
    from ppdm_duck.kernels.ilp import add_item_variants, minimize_lost_itemsets
    from ppdm_duck.kernels.local_search import search_deletion_mask

    inputs = KernelInput(argument)
    problem, is_original = add_item_variants(inputs.problem, variants.struct.unnest())
    extra_slack = inputs.threshold - min_threshold.struct.field("threshold").item()
    minimize = partial(minimize_lost_itemsets, seed=inputs.seed, effort=inputs.effort)
    initial_mask = is_original.copy()
    initial_mask[is_original] = search_deletion_mask(inputs.problem, seed=inputs.seed)
    is_deleted, lower_bound = minimize(problem, initial_mask)
    if extra_slack and lower_bound:
        _, lower_bound = minimize(problem._replace(slacks=problem.slacks + extra_slack), is_deleted)
    deletions = inputs.list_deletions(is_deleted[is_original]).to_struct().implode()
    return pl.DataFrame({"deletions": deletions, "lower_bound": [lower_bound]})


METHODS = {
    "ilp_baskets": Method(
        propose_ilp_baskets,
        "integer program",
        "Menon, Sarkar and Mukherjee 2005",
        {"effort"},
        udfs=[solve_ilp_baskets],
    ),
    "ilp_inline": Method(
        propose_ilp_inline,
        "integer program",
        "Gkoulalas-Divanis and Verykios 2006",
        {"effort"},
        udfs=[solve_ilp_inline],
    ),
    "exact": Method(
        propose_exact,
        "integer program",
        "ppdm-duck",
        {"effort", "protect"},
        udfs=[solve_exact],
        lower_bound=build_exact_lower_bound,
    ),
}
