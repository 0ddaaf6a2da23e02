"""Boolean circuits for comparison and population count. Inputs and outputs are shares.

The circuits are bit-sliced, so one communication round processes a whole array.
"""

import numpy as np

from ppdm_duck.parties.mpc.party import Party
from ppdm_duck.parties.mpc.secret_sharing import (
    BoolArray,
    PackedBits,
    RingArray,
    to_byte_rows,
    transpose_bits,
    unpack_bits,
)

# Three AND gates per bit, of which two have an operand in common.
COMPARISON_BYTES_PER_BIT = 13 / 8
# A round of this many byte-wide adders saves about 100 kB. Smaller rounds are not worth running.
_MIN_ADDERS_PER_ROUND = 2000


def is_negative(party: Party, values: RingArray, bit_width: int = 64) -> BoolArray:
    """Test `values < 0`. Each value must fit in a signed integer of `bit_width` bits.

    The sign is the top bit of the sum of the two shares, so only the carry into it needs a circuit.
    """
    planes = transpose_bits(to_byte_rows(values)[:, : -(-bit_width // 8)])
    # Read as XOR shares, the sites' planes are the XOR of both addends: the propagate bits.
    propagate = planes[: bit_width - 1]
    first_addend = party.share_constant(propagate)
    generate = party.bitwise_and(first_addend, propagate ^ first_addend)
    carry = _compute_carry(party, generate, propagate)
    return unpack_bits(planes[bit_width - 1] ^ carry, values.size).reshape(values.shape)


def is_at_least(party: Party, left: RingArray, right: RingArray, bit_width: int = 64) -> BoolArray:
    """Test `left >= right`. The difference must fit in a signed integer of `bit_width` bits."""
    return party.bitwise_not(is_negative(party, left - right, bit_width))


def is_row_less(party: Party, left: PackedBits, right: PackedBits) -> BoolArray:
    """Test `left < right` for each pair of rows, read as unsigned little-endian integers."""
    inverted_left, right_planes = party.bitwise_not(transpose_bits(left)), transpose_bits(right)
    generate = party.bitwise_and(inverted_left, right_planes)
    return unpack_bits(_compute_carry(party, generate, inverted_left ^ right_planes), len(left))


def is_row_equal(party: Party, left: PackedBits, right: PackedBits) -> BoolArray:
    """Test `left == right` for each pair of rows."""
    equal_bits = party.bitwise_not(transpose_bits(left ^ right))
    return unpack_bits(reduce_and(party, equal_bits), len(left))


def reduce_and(party: Party, planes: PackedBits) -> PackedBits:
    """Compute the AND along the first axis."""
    while half := len(planes) // 2:
        reduced = party.bitwise_and(planes[:half], planes[half : 2 * half])
        planes = np.concatenate([reduced, planes[2 * half :]])
    return np.asarray(planes[0])


def count_set_bits(party: Party, rows: PackedBits) -> RingArray:
    """Count the set bits in each row with carry-save adders, at about one AND gate per bit.

    `buckets[k]` holds bits of weight `2**k`. A full adder replaces three bits of one bucket by a
    sum bit in that bucket and a carry bit in the next. Each round processes all buckets, until
    converting the remaining bits to integers costs less than another round.
    """
    buckets, empty = [rows], rows[:, :0]
    while True:
        adder_counts = [bucket.shape[1] // 3 for bucket in buckets]
        if sum(adder_counts) * len(rows) <= _MIN_ADDERS_PER_ROUND:
            break
        parts = [
            np.split(bucket, [count, 2 * count, 3 * count], axis=1)
            for bucket, count in zip(buckets, adder_counts, strict=True)
        ]
        a_parts, b_parts, c_parts, remainders = zip(*parts, strict=True)
        a, b, c = np.hstack(a_parts), np.hstack(b_parts), np.hstack(c_parts)
        # carry = ((a ^ c) & (b ^ c)) ^ c, and sum = (a ^ c) ^ b
        a ^= c
        ends = np.cumsum(adder_counts)
        carries = np.split(party.bitwise_and(a, b ^ c) ^ c, ends[:-1], axis=1)
        sums = np.split(a ^ b, ends, axis=1)
        parts_by_weight = zip([empty, *carries], sums, [*remainders, empty], strict=True)
        bucket_count = len(buckets) + (adder_counts[-1] > 0)
        buckets = [np.hstack(bucket_parts) for bucket_parts in parts_by_weight][:bucket_count]
    weights = np.repeat(2 ** np.arange(len(buckets)), [8 * bucket.shape[1] for bucket in buckets])
    return party.bits_to_ring(unpack_bits(np.hstack(buckets))) @ weights.astype(np.uint64)


def _compute_carry(party: Party, generate: PackedBits, propagate: PackedBits) -> PackedBits:
    """Compute an adder's carry-out from its generate and propagate planes, by a lookahead tree."""
    while paired_count := len(generate) // 2 * 2:
        low, high = slice(0, paired_count, 2), slice(1, paired_count, 2)
        propagated = party.bitwise_and(propagate[high], np.stack([generate[low], propagate[low]]))
        generate = np.concatenate([generate[high] ^ propagated[0], generate[paired_count:]])
        propagate = np.concatenate([propagated[1], propagate[paired_count:]])
    return np.asarray(generate[0])
