"""One-sided p-values of Fisher's exact test on 2x2 contingency tables."""

import math

import numpy as np

from ppdm_duck.kernels.compiler import kernel, subroutine
from ppdm_duck.kernels.ragged import Float64Array
from ppdm_duck.kernels.threads import map_in_threads, split_range

_RELATIVE_TOLERANCE = 1e-17
_MIN_STIRLING_ARGUMENT = 30
"""From this value on, three terms of Stirling's series reach double precision."""


def compute_fisher_p_values(tables: Float64Array) -> Float64Array:
    """Return each table's upper-tail probability: that of a `both` count at least as large.

    Args:
        tables: One row of counts (both, left only, right only, neither) for each table.
    """
    p_values = np.empty(len(tables))
    chunks = [slice(*span) for span in split_range(len(tables), min_length=20_000)]
    map_in_threads(
        lambda chunk: _write_p_values(tables[chunk], p_values[chunk]), chunks, "Testing rules"
    )
    return p_values


@kernel
def _write_p_values(tables: Float64Array, p_values: Float64Array) -> None:
    """Write each p-value, summing away from the mode so that the terms decrease."""
    for row in range(len(tables)):
        both = tables[row, 0]
        left_only = tables[row, 1]
        right_only = tables[row, 2]
        neither = tables[row, 3]
        if both == 0 or neither == 0:
            p_values[row] = 1
        elif both * neither > left_only * right_only:
            p_values[row] = _sum_decreasing_tail(both, left_only, right_only, neither)
        else:
            p_values[row] = 1 - _sum_decreasing_tail(
                left_only + 1, both - 1, neither - 1, right_only + 1
            )


@subroutine
def _sum_decreasing_tail(both: float, left_only: float, right_only: float, neither: float) -> float:
    """Return the probability of this table or one with the same margins and a larger `both`."""
    log_first_term = _compute_log_probability(both, left_only, right_only, neither)
    term = total = 1.0
    while term > total * _RELATIVE_TOLERANCE:
        both, neither = both + 1, neither + 1
        term *= left_only * right_only / (both * neither)
        left_only, right_only = left_only - 1, right_only - 1
        total += term
    return math.exp(log_first_term + math.log(total))


@subroutine
def _compute_log_probability(
    both: float, left_only: float, right_only: float, neither: float
) -> float:
    """Return the hypergeometric log-probability from deviances, as log-factorials would cancel."""
    total = both + left_only + right_only + neither
    determinant = both * neither - left_only * right_only
    row_1 = both + left_only
    row_2 = right_only + neither
    column_1 = both + right_only
    column_2 = left_only + neither
    margin_terms = (
        _compute_stirling_remainder(row_1)
        + _compute_stirling_remainder(row_2)
        + _compute_stirling_remainder(column_1)
        + _compute_stirling_remainder(column_2)
    )
    diagonal = _compute_cell_term(both, determinant / (row_1 * column_1)) + _compute_cell_term(
        neither, determinant / (row_2 * column_2)
    )
    off_diagonal = _compute_cell_term(
        left_only, -determinant / (row_1 * column_2)
    ) + _compute_cell_term(right_only, -determinant / (row_2 * column_1))
    return margin_terms - _compute_stirling_remainder(total) - diagonal - off_diagonal


@subroutine
def _compute_cell_term(count: float, relative_excess: float) -> float:
    """Return one cell's term. `relative_excess` is `count / expected - 1`."""
    return (
        count * math.log1p(relative_excess) + _compute_stirling_remainder(count) if count else 0.0
    )


@subroutine
def _compute_stirling_remainder(n: float) -> float:
    """Return `log(n!) - (n log(n) - n)` for `n >= 1`."""
    if n < _MIN_STIRLING_ARGUMENT:
        return math.lgamma(n + 1) - n * math.log(n) + n
    inverse_square = 1 / (n * n)
    return (
        math.log(2 * math.pi * n) / 2
        + (1 / 12 - (1 / 360 - inverse_square / 1260) * inverse_square) / n
    )
