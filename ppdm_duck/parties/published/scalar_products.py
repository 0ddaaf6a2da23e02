"""Vertical mining between two sites, where an itemset's count is a scalar product of two columns.

Names follow the papers. A protocol takes one row `x` from site A and one row `y` from site B for
each candidate, and a public matrix `c`; `r` and `r_prime` are the sites' random masks. As in the
papers there is no modulus. Every value is an integer below 2**53, so floats represent it exactly.
"""

from collections.abc import Callable
from functools import partial
from typing import Literal, Unpack, get_args

import numpy as np
from numpy.typing import NDArray

from ppdm_duck.kernels.ragged import Int32Array
from ppdm_duck.mining.levelwise import CandidateResult
from ppdm_duck.parties.in_process import SiteTables
from ppdm_duck.parties.published.simulation import ProtocolOptions, Simulation, check_limit
from ppdm_duck.parties.published.transcript import ProtocolResult
from ppdm_duck.validation import check_choice

HuangForm = Literal["full", "short"]
Matrix = NDArray[np.float64]
SendFunction = Callable[[str, Matrix], Matrix]
ProductProtocol = Callable[[Matrix, Matrix, Matrix, SendFunction, SendFunction], Matrix]

MAX_BASKETS = 1_000  # `c` has the square of this many entries
_MAX_COEFFICIENT = 2**7
_MAX_MASK = 2**20


def vaidya_clifton(sites: SiteTables, **options: Unpack[ProtocolOptions]) -> ProtocolResult:
    """Mine two sites with different items by the scalar product of Vaidya and Clifton (2002).

    This leaks both sites' columns: for binary values, the equations sent determine them.

    Args:
        sites: Two tables or files with the key `basket`, as a list or as a dict by site name.
        **options: `min_support` or `min_count`, and `min_confidence`, `max_len`, `basket`, `item`
            and `layout`, as in `ppdm.rules`.

    Returns:
        A `ProtocolResult` with the pooled patterns and the transcript.

    Raises:
        OptionError: An option is invalid, or there are not exactly two sites.
        DataError: A table cannot be read, or both sites have the same item.
        TooLargeError: There are over 1,000 baskets, 1,000 items or 20,000 candidates.

    Example:
        >>> import polars as pl
        >>> from ppdm_duck.parties import published
        >>> sites = [pl.DataFrame({"basket": [1, 2], "item": item}) for item in ("bun", "tea")]
        >>> sorted(published.vaidya_clifton(sites, min_count=2).itemsets["itemset"].to_list())
        [['bun'], ['bun', 'tea'], ['tea']]
    """
    return _mine_with_protocol(sites, options, _run_vaidya_clifton)


def huang(
    sites: SiteTables, *, form: HuangForm = "full", **options: Unpack[ProtocolOptions]
) -> ProtocolResult:
    """Mine two sites with different items by the scalar product of Huang, Lu, Hu and Li.

    Both forms leak both sites' columns.

    Args:
        sites: Two tables or files with the key `basket`, as a list or as a dict by site name.
        form: `"full"` sends the equations of `vaidya_clifton` in fewer rounds. In `"short"`, only
            the first site masks its column.
        **options: `min_support` or `min_count`, and `min_confidence`, `max_len`, `basket`, `item`
            and `layout`, as in `ppdm.rules`.

    Returns:
        A `ProtocolResult` with the pooled patterns and the transcript.

    Raises:
        OptionError: An option is invalid, or there are not exactly two sites.
        DataError: A table cannot be read, or both sites have the same item.
        TooLargeError: There are over 1,000 baskets, 1,000 items or 20,000 candidates.

    Example:
        >>> import polars as pl
        >>> from ppdm_duck.parties import published
        >>> sites = [pl.DataFrame({"basket": [1, 2], "item": item}) for item in ("bun", "tea")]
        >>> sorted(published.huang(sites, form="short", min_count=2).itemsets["itemset"].to_list())
        [['bun'], ['bun', 'tea'], ['tea']]
    """
    check_choice("form", form, get_args(HuangForm))
    return _mine_with_protocol(
        sites, options, _run_huang_full if form == "full" else _run_huang_short
    )


def _run_vaidya_clifton(
    x: Matrix, y: Matrix, c: Matrix, send_to_a: SendFunction, send_to_b: SendFunction
) -> Matrix:
    r, r_prime = _generate_random_matrix(x.shape), _generate_random_matrix(_sum_groups(y).shape)
    x_masked = send_to_b("X'", x + r @ c.T)
    s = send_to_a("S", np.vecdot(x_masked, y))
    y_masked = send_to_a("Y'", y @ c + _expand_groups(r_prime, len(c)))
    masked_product = send_to_b("S - R.Y'", s - np.vecdot(r, y_masked))
    r_sums = send_to_b("group sums of R", _sum_groups(r))
    return send_to_a("X.Y", masked_product + np.vecdot(r_sums, r_prime))


def _run_huang_full(
    x: Matrix, y: Matrix, c: Matrix, send_to_a: SendFunction, send_to_b: SendFunction
) -> Matrix:
    """Send Vaidya and Clifton's equations in one round fewer: B sends first, and keeps X'.Y."""
    r, r_prime = _generate_random_matrix(x.shape), _generate_random_matrix(_sum_groups(y).shape)
    y_masked = send_to_a("Y'", y @ c + _expand_groups(r_prime, len(c)))
    x_masked = send_to_b("X'", x + r @ c.T)
    r_sums = send_to_b("group sums of R", _sum_groups(r))
    r_dot_y = send_to_b("R.Y'", np.vecdot(r, y_masked))
    return send_to_a("X.Y", np.vecdot(x_masked, y) - r_dot_y + np.vecdot(r_sums, r_prime))


def _run_huang_short(
    x: Matrix, y: Matrix, c: Matrix, send_to_a: SendFunction, send_to_b: SendFunction
) -> Matrix:
    """Mask only at A, and use only the first half of the columns of `c`."""
    c = c[:, : (len(c) + 1) // 2]
    r = _generate_random_matrix((len(x), c.shape[1]))
    x_masked = send_to_b("X'", x + r @ c.T)
    s = send_to_a("S", np.vecdot(x_masked, y))
    y_masked = send_to_a("Y'", y @ c)
    return send_to_b("X.Y", s - np.vecdot(r, y_masked))


def _mine_with_protocol(
    sites: SiteTables, options: ProtocolOptions, protocol: ProductProtocol
) -> ProtocolResult:
    simulation = Simulation(sites, options, is_vertical=True)
    simulation.check_site_count(minimum=2, maximum=2)
    check_limit(simulation.basket_count, MAX_BASKETS, "baskets")
    transcript, partitions = simulation.transcript, simulation.vertical_partitions
    site_a, site_b = transcript.sites
    c = _generate_random_matrix((simulation.basket_count,) * 2, _MAX_COEFFICIENT)
    transcript.broadcast("public", "C", c)
    send_to_a = partial(transcript.send, site_b, site_a)
    send_to_b = partial(transcript.send, site_a, site_b)

    def test_candidates(candidates: Int32Array) -> CandidateResult:
        counts = np.zeros(len(candidates), np.int64)
        spans_sites = np.ones(len(candidates), np.bool_)
        for site, site_data, partition in zip(
            transcript.sites, simulation.sites, partitions, strict=True
        ):
            is_local = partition.owns_item[candidates].all(axis=1)
            counts[is_local] = site_data.count_supports(candidates[is_local])
            spans_sites &= ~is_local
            passes = is_local & (counts >= simulation.min_count)
            transcript.broadcast(site, "own itemsets", (candidates[passes], counts[passes]))
        if spans_sites.any():
            spanning = transcript.broadcast("public", "candidates", candidates[spans_sites])
            x, y = (partition.match_rows(spanning).astype(np.float64) for partition in partitions)
            counts[spans_sites] = protocol(x, y, c, send_to_a, send_to_b)
        return simulation.apply_threshold(counts)

    return simulation.mine_patterns(test_candidates)


def _generate_random_matrix(shape: tuple[int, ...], max_magnitude: int = _MAX_MASK) -> Matrix:
    return np.random.default_rng().integers(-max_magnitude, max_magnitude, shape).astype(np.float64)


def _sum_groups(rows: Matrix) -> Matrix:
    """Sum adjacent pairs of columns. With n / 2 groups, both sites disclose as many equations."""
    return np.add.reduceat(rows, np.arange(0, rows.shape[1], 2), axis=1)


def _expand_groups(group_values: Matrix, column_count: int) -> Matrix:
    """Repeat each group's value for both of its columns."""
    return group_values[:, np.arange(column_count) // 2]
