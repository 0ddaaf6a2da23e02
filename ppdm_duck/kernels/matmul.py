"""Matrix multiplication modulo 2**64, for which NumPy has only a slow loop."""

import numpy as np

from ppdm_duck.kernels.compiler import kernel
from ppdm_duck.kernels.ragged import UInt64Array

_TILE_LENGTH = 512
"""The tile length along the inner axis, chosen so that the active rows stay in the CPU cache."""


def multiply_matrices(left: UInt64Array, right: UInt64Array) -> UInt64Array:
    """Return `left @ right`. This is fastest if `right` is the transpose of a contiguous array.

    Raises:
        ValueError: The arguments are not matrices with a common inner dimension.
    """
    if (left.ndim, right.ndim) != (2, 2) or left.shape[1] != right.shape[0]:
        raise ValueError(
            f"left and right need shapes (m, k) and (k, n); got {left.shape} and {right.shape}."
        )
    product = np.zeros((len(left), right.shape[1]), np.uint64)
    rows, columns = (np.require(matrix, requirements=["C", "W"]) for matrix in (left, right.T))
    _add_products(rows, columns, product)
    return product


@kernel
def _add_products(rows: UInt64Array, columns: UInt64Array, product: UInt64Array) -> None:
    for start in range(0, rows.shape[1], _TILE_LENGTH):
        for row in range(len(rows)):
            left = rows[row, start : start + _TILE_LENGTH]
            for column in range(len(columns)):
                right, total = columns[column, start : start + _TILE_LENGTH], np.uint64(0)
                for position in range(len(left)):
                    total += left[position] * right[position]
                product[row, column] += total
