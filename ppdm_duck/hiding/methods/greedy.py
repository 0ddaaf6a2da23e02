"""Greedy methods that evaluate the side effects of each deletion, in `kernels/greedy/`."""

import polars as pl

from ppdm_duck.engine.steps import Step
from ppdm_duck.engine.udfs import declare_table_udf
from ppdm_duck.hiding.methods.kernel_input import (
    DELETION_COLUMNS,
    KERNEL_INPUT_TYPE,
    KernelInput,
    KernelInputEncoder,
)
from ppdm_duck.hiding.methods.method import Method
from ppdm_duck.hiding.problem import HidingProblem


def _declare_method(name: str, citation: str) -> Method:
    @declare_table_udf(f"ppdm_kernel_{name}", [KERNEL_INPUT_TYPE], DELETION_COLUMNS)
    def compute_deletions(argument: pl.Series) -> pl.DataFrame:
        from ppdm_duck.kernels.greedy import solve_greedily

        inputs = KernelInput(argument)
        return inputs.list_deletions(solve_greedily(inputs.problem, name, seed=inputs.seed))

    def propose_victims(problem: HidingProblem) -> Step:
        encoder = KernelInputEncoder(problem)
        return encoder.decode_victims(encoder.call_udf(compute_deletions))

    return Method(propose_victims, "guided", citation, udfs=[compute_deletions])


_CITATIONS = {
    "border": "Sun and Yu 2005",
    "maxmin": "Moustakides and Verykios 2006",
    "algo2b_min": "After Verykios et al. 2004",
}
METHODS = {name: _declare_method(name, citation) for name, citation in _CITATIONS.items()}
