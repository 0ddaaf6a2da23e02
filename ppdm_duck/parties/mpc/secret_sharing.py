"""Additive secret sharing, without networking.

An array's dtype determines its ring. `uint64` holds integers, whose shares add modulo 2**64, with
negative values in two's complement. `uint8` holds packed bits and `bool` single bits, whose shares
combine by XOR. Addition, multiplication by a public value and indexing are therefore local NumPy
operations on a share.
"""

import os
from math import prod
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ppdm_duck.extras import require_extra

with require_extra("parties"):
    from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

Shares = NDArray[Any]  # in any of the rings
RingArray = NDArray[np.uint64]
PackedBits = NDArray[np.uint8]
BoolArray = NDArray[np.bool_]
Shape = tuple[int, ...]

KEY_BYTES = 32
_ZERO_PLAINTEXT = memoryview(bytes(1 << 18))


def generate_key() -> PackedBits:
    """Return a random AES-256 key from the operating system."""
    return np.frombuffer(os.urandom(KEY_BYTES), np.uint8)


class MaskGenerator:
    """A pseudorandom generator (AES-256 in counter mode). Equal keys give equal masks."""

    def __init__(self, key: PackedBits) -> None:
        self._cipher = Cipher(algorithms.AES(key.tobytes()), modes.CTR(bytes(16))).encryptor()

    def generate_mask(self, shape: Shape, dtype: DTypeLike) -> Shares:
        """Return the next bytes of the keystream as a uniformly random array."""
        byte_count = prod(shape) * np.dtype(dtype).itemsize
        buffer = np.empty(byte_count + 16, np.uint8)  # update_into requires one extra block
        for start in range(0, byte_count, len(_ZERO_PLAINTEXT)):
            self._cipher.update_into(_ZERO_PLAINTEXT[: byte_count - start], buffer.data[start:])
        return buffer[:byte_count].view(dtype).reshape(shape)


def add_in_ring(left: Shares, right: Shares) -> Shares:
    """Add two arrays in their ring. Adding both shares of a value reconstructs it."""
    return np.asarray(left + right if left.dtype == np.uint64 else left ^ right)


def subtract_in_ring(left: Shares, right: Shares) -> Shares:
    """Subtract two arrays in their ring. `mask` and `value - mask` are shares of `value`."""
    return np.asarray(left - right if left.dtype == np.uint64 else left ^ right)


def to_ring(integers: Any) -> RingArray:
    """Convert signed integers to ring elements. `.view(np.int64)` is the inverse."""
    return np.array(integers, np.int64, ndmin=1).view(np.uint64)


def pack_bits(bits: NDArray[Any]) -> PackedBits:
    """Pack eight bits per byte along the last axis, least significant bit first."""
    return np.packbits(bits, axis=-1, bitorder="little")


def unpack_bits(packed: PackedBits, bit_count: int | None = None) -> BoolArray:
    """Unpack the first `bit_count` bits along the last axis."""
    return np.unpackbits(packed, axis=-1, bitorder="little")[..., :bit_count].view(np.bool_)


def to_byte_rows(values: RingArray) -> PackedBits:
    """Convert each value to a row of eight little-endian bytes."""
    return np.ascontiguousarray(values, "<u8").reshape(-1, 1).view(np.uint8)


def transpose_bits(rows: PackedBits) -> PackedBits:
    """Transpose a bit matrix into bit planes: plane `i` packs bit `i` of every row.

    One operation on a plane then processes all the rows (bit slicing).
    """
    byte_columns = np.ascontiguousarray(rows.T)
    planes = np.stack([pack_bits(byte_columns & (1 << bit)) for bit in range(8)], axis=1)
    return planes.reshape(8 * len(byte_columns), planes.shape[-1])
