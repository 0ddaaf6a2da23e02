"""A HiGHS wrapper with a deterministic work limit and cancellation on Ctrl-C."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ppdm_duck.extras import require_extra
from ppdm_duck.kernels.ragged import Float64Array, Int64Array, RaggedArray
from ppdm_duck.kernels.ragged_ops import get_list_indices
from ppdm_duck.kernels.threads import create_stop_flag, map_in_threads

with require_extra("exact"):
    import highspy

STEP_OVERHEAD = 20_000
"""Work is measured as `solver steps * (coefficients + STEP_OVERHEAD)`."""
STEPS_PER_ROOT_ROUND = 10
"""A round of cutting planes at the root node counts as this many branch-and-bound steps."""
ITERATIONS_PER_STEP = 20
"""This many simplex iterations count as one step."""

_PROBING_RULE = 2**15
_OPTIONS = {
    "output_flag": False,
    "threads": 1,
    "mip_rel_gap": 0.0,
    "presolve_rule_off": _PROBING_RULE,  # Probing can take minutes and is uninterruptible.
}


class ConstraintBlock(NamedTuple):
    """Constraint rows whose nonzero coefficients are all equal."""

    rows_by_column: RaggedArray
    """For each column, the rows in which it is nonzero."""
    coefficient: int
    limits: NDArray[np.integer]


@dataclass(frozen=True)
class IntegerProgram:
    """Minimize `costs @ x` subject to `A @ x <= limits`, for integers `0 <= x <= upper_bounds`.

    `columns`, `rows` and `coefficients` store `A` in coordinate format, sorted by column.
    """

    costs: Float64Array
    upper_bounds: Float64Array
    limits: Float64Array
    columns: Int64Array
    rows: Int64Array
    coefficients: Float64Array

    @staticmethod
    def from_blocks(
        costs: NDArray[np.number], upper_bounds: Int64Array, *blocks: ConstraintBlock
    ) -> IntegerProgram:
        """Build a program by stacking `blocks` vertically."""
        row_offsets = np.cumsum([0, *(len(block.limits) for block in blocks)])
        lists = [block.rows_by_column for block in blocks]
        columns = np.concatenate(list(map(get_list_indices, lists)))
        rows = np.concatenate(
            [
                row_offset + block_rows.values
                for row_offset, block_rows in zip(row_offsets, lists, strict=False)
            ]
        )
        coefficients = np.repeat(
            [float(block.coefficient) for block in blocks],
            [len(block_rows.values) for block_rows in lists],
        )
        limits = np.concatenate([block.limits for block in blocks], dtype=np.float64)
        order = np.argsort(columns, kind="stable")
        bounds = costs.astype(np.float64), upper_bounds.astype(np.float64), limits
        return IntegerProgram(*bounds, columns[order], rows[order], coefficients[order])

    def soften_rows(
        self, costs: NDArray[np.number], max_violations: NDArray[np.integer]
    ) -> IntegerProgram:
        """Append a binary column for each of the first rows, which lets it exceed its limit."""
        rows = np.flatnonzero(max_violations)
        return IntegerProgram(
            costs=np.concatenate([self.costs, costs]),
            upper_bounds=np.concatenate([self.upper_bounds, max_violations > 0]),
            limits=self.limits,
            columns=np.concatenate([self.columns, len(self.costs) + rows]),
            rows=np.concatenate([self.rows, rows]),
            coefficients=np.concatenate([self.coefficients, -max_violations[rows]]),
        )

    def drop_rows(self, rows: Int64Array) -> IntegerProgram:
        """Return a copy in which `rows` have no coefficients."""
        return self._filter_coefficients(~np.isin(self.rows, rows))

    def drop_columns(self, columns: Int64Array) -> IntegerProgram:
        """Return a copy in which `columns` are fixed at 0."""
        upper_bounds = self.upper_bounds.copy()
        upper_bounds[columns] = 0
        return replace(
            self._filter_coefficients(upper_bounds[self.columns] > 0), upper_bounds=upper_bounds
        )

    def _filter_coefficients(self, is_kept: NDArray[np.bool_]) -> IntegerProgram:
        columns, rows = self.columns[is_kept], self.rows[is_kept]
        return replace(self, columns=columns, rows=rows, coefficients=self.coefficients[is_kept])


class RelaxationResult(NamedTuple):
    """The optimum of the linear relaxation."""

    cost: float
    values: Float64Array
    reduced_costs: Float64Array
    """For each column, the increase in cost per unit increase of its value."""
    shadow_prices: Float64Array
    """For each row, the decrease in cost per unit increase of its limit."""


class SolverResult(NamedTuple):
    """The state of the solver when it finishes or reaches its work limit."""

    values: Float64Array | None
    """The best solution found, if any."""
    lower_bound: float
    """A lower bound on the cost of any solution."""


def solve_relaxation(program: IntegerProgram, work_limit: float) -> RelaxationResult | None:
    """Solve the linear relaxation. Return None if it is infeasible or exceeds `work_limit`."""
    highs = _load_model(program, is_integer=False)
    iterations = ITERATIONS_PER_STEP * work_limit / (len(program.rows) + STEP_OVERHEAD)
    highs.setOptionValue("simplex_iteration_limit", int(min(iterations, 2**31 - 1)))
    highs.setOptionValue("presolve", "off")
    _run_solver(highs, highs.cbSimplexInterrupt, lambda _: False)
    if highs.getModelStatus() != highspy.HighsModelStatus.kOptimal:
        return None
    solution = highs.getSolution()
    cost = highs.getInfo().objective_function_value
    duals = np.array(solution.col_dual), -np.array(solution.row_dual)
    return RelaxationResult(cost, np.array(solution.col_value), *duals)


def solve_program(
    program: IntegerProgram, work_limit: float, initial_values: NDArray[np.number] | None = None
) -> SolverResult:
    """Run branch and cut until optimality is proven or `work_limit` is reached."""
    highs = _load_model(program, is_integer=True)
    if initial_values is not None:
        highs.setSolution(
            len(initial_values),
            np.arange(len(initial_values), dtype=np.int32),
            initial_values.astype(float),
        )
    remaining_steps = work_limit / (len(program.rows) + STEP_OVERHEAD)

    def is_exhausted(state: Any) -> bool:
        nonlocal remaining_steps
        remaining_steps -= 1 if state.mip_node_count else STEPS_PER_ROOT_ROUND
        return remaining_steps < 0

    _run_solver(highs, highs.cbMipInterrupt, is_exhausted)
    info, statuses = highs.getInfo(), highspy.HighsModelStatus
    has_solution = info.primal_solution_status == highspy.SolutionStatus.kSolutionStatusFeasible
    is_bound_valid = highs.getModelStatus() in (statuses.kOptimal, statuses.kInterrupt)
    return SolverResult(
        np.array(highs.getSolution().col_value) if has_solution else None,
        info.mip_dual_bound if is_bound_valid else -np.inf,
    )


def _load_model(program: IntegerProgram, *, is_integer: bool) -> Any:
    highs = highspy.Highs()
    for name, value in _OPTIONS.items():
        highs.setOptionValue(name, value)
    column_count, row_count = len(program.costs), len(program.limits)
    highs.passModel(
        *(column_count, row_count, len(program.rows)),
        *(highspy.MatrixFormat.kColwise, highspy.ObjSense.kMinimize, 0.0),
        *(program.costs, np.zeros(column_count), program.upper_bounds),
        *(np.full(row_count, -np.inf), program.limits),
        np.searchsorted(program.columns, np.arange(column_count + 1)).astype(np.int32),
        program.rows.astype(np.int32),
        program.coefficients,
        np.full(column_count, is_integer, np.int32),
    )
    return highs


def _run_solver(highs: Any, callbacks: Any, is_exhausted: Any) -> None:
    """Run HiGHS in a thread. Its callbacks are deterministic, so counting them is reproducible."""
    stop_flag = create_stop_flag()
    callbacks.subscribe(
        lambda event: event.interrupt(bool(stop_flag[0] or is_exhausted(event.data_out)))
    )
    map_in_threads(highspy.Highs.run, [highs], "Solving", stop_flag)
