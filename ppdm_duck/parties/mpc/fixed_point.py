"""Fixed-point arithmetic on shares: truncation, logarithms, argmin and sums of floats."""

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial
from numpy.typing import NDArray

from ppdm_duck.errors import TooLargeError
from ppdm_duck.parties.mpc.circuits import is_at_least, is_negative
from ppdm_duck.parties.mpc.party import Party
from ppdm_duck.parties.mpc.secret_sharing import RingArray, pack_bits, to_ring, unpack_bits

FRACTION_BITS = 30
MAX_COUNT = 2**26 - 1  # keeps sums of `compute_n_log_n` below 2**61
MAX_LOG_ERROR = 4e-9
BYTES_PER_LOG = 1030  # of traffic

# Approximates log2(1.5 + x) for x in [-0.5, 0.5].
_LOG_POLYNOMIAL = Chebyshev.interpolate(lambda x: np.log2(1.5 + x), 10, [-0.5, 0.5]).convert(
    kind=Polynomial
)
# Highest degree first, for Horner's method.
_LOG_COEFFICIENTS = to_ring(np.round(_LOG_POLYNOMIAL.coef[::-1, None] * 2**FRACTION_BITS))

# The multi-word fixed-point format of `open_float_sums`.
_LIMB_COUNT, _LIMB_BITS, _SUM_FRACTION_BITS = 3, 52, 64


def truncate_bits(party: Party, values: RingArray, bit_count: int) -> RingArray:
    """Divide `values` by `2**bit_count`, rounding up or down. Requires `abs(values) < 2**62`.

    If a value's top bit is clear, the sum of its shares overflows exactly when either share has its
    top bit set. The rounding direction depends on the shares, so never open the result's last bit.
    """
    non_negative = values + party.share_constant(to_ring(1 << 62))
    top_bits = pack_bits(non_negative.ravel() >= 1 << 63)
    first_top_bits = party.share_constant(top_bits)
    any_top_bit = top_bits ^ party.bitwise_and(first_top_bits, top_bits ^ first_top_bits)
    overflows = party.bits_to_ring(unpack_bits(any_top_bit, values.size)).reshape(values.shape)
    offset = party.share_constant(to_ring((1 << 62 - bit_count) - 1))
    return np.asarray((non_negative >> bit_count) - (overflows << 64 - bit_count) - offset)


def compute_n_log_n(party: Party, counts: RingArray) -> RingArray:
    """Compute `n * log2(n)` in fixed point for each count up to `MAX_COUNT`.

    The error is at most `n * MAX_LOG_ERROR`. A binary search shifts each count left until it is a
    fixed-point mantissa in [1, 2), whose logarithm a polynomial approximates.
    """
    mantissas = flat_counts = counts.ravel()
    exponents = party.share_constant(to_ring(FRACTION_BITS))
    for shift in (16, 8, 4, 2, 1):
        bound = party.share_constant(to_ring(2 << FRACTION_BITS - shift))
        needs_shift = party.bits_to_ring(is_negative(party, mantissas - bound, FRACTION_BITS + 2))
        mantissas = mantissas + party.multiply(needs_shift, mantissas) * ((1 << shift) - 1)
        exponents = exponents - needs_shift * shift
    centered = mantissas - party.share_constant(to_ring(3 << FRACTION_BITS - 1))  # minus 1.5
    logs, *coefficients = party.share_constant(_LOG_COEFFICIENTS)
    for coefficient in coefficients:
        logs = truncate_bits(party, party.multiply(logs, centered), FRACTION_BITS) + coefficient
    return party.multiply(flat_counts, logs + (exponents << FRACTION_BITS)).reshape(counts.shape)


def select_by_argmin(
    party: Party, scores: RingArray, payloads: RingArray, tolerance: RingArray | int = 0
) -> RingArray:
    """Return shares of `payloads[:, scores.argmin(axis=1)]`. Only `payloads` is public.

    Adjacent scores are compared in a tournament tree. The later one wins only if it is smaller by
    more than `tolerance`.
    """
    payload_shares = party.share_constant(np.repeat(payloads[:, None], len(scores), axis=1))
    entries = np.concatenate([scores[None], payload_shares])
    while paired_count := entries.shape[-1] // 2 * 2:
        earlier, later = entries[..., 0:paired_count:2], entries[..., 1:paired_count:2]
        later_wins = party.bits_to_ring(is_negative(party, later[0] + tolerance - earlier[0]))
        winners = earlier + party.multiply(later_wins, later - earlier)
        entries = np.concatenate([winners, entries[..., paired_count:]], axis=-1)
    return entries[1:, :, 0]


def open_float_sums(
    party: Party, values: NDArray[np.float64], description: str
) -> NDArray[np.float64]:
    """Open the elementwise sum of every site's `values`, each truncated to 64 fraction bits.

    That format exceeds one word, so values are added in limbs. Unpropagated carries would leak
    information about the addends, so they are propagated on shares before anything is opened.
    """
    site_count, top_limb_shift = len(party.roster.sites), _LIMB_BITS * (_LIMB_COUNT - 1)
    max_magnitude = 2.0 ** (top_limb_shift + 62 - _SUM_FRACTION_BITS) / site_count
    if not (np.abs(values) < max_magnitude).all():
        raise TooLargeError(
            f"A site's sums are too large: their magnitude must be below {max_magnitude:.1e}. "
            "Scale the columns down."
        )
    scaled = np.ldexp(values.ravel(), _SUM_FRACTION_BITS)
    integers = np.array([int(value) for value in scaled], object)
    low_limbs = [
        (integers >> shift) % (1 << _LIMB_BITS) for shift in range(0, top_limb_shift, _LIMB_BITS)
    ]
    limbs = party.share_sum(to_ring([*low_limbs, integers >> top_limb_shift]))
    carry_thresholds = party.share_constant(to_ring(np.arange(1, site_count) << _LIMB_BITS))
    for index in range(_LIMB_COUNT - 1):
        reaches_threshold = is_at_least(party, limbs[index], carry_thresholds[:, None])
        carries = party.bits_to_ring(reaches_threshold).sum(axis=0)
        limbs[index] -= carries << _LIMB_BITS
        limbs[index + 1] += carries
    opened_limbs = party.open(limbs, description).view(np.int64).astype(object)
    sums = sum(limb << _LIMB_BITS * index for index, limb in enumerate(opened_limbs))
    return np.ldexp(np.array(sums, np.float64), -_SUM_FRACTION_BITS).reshape(values.shape)
