"""Correlated randomness from a dealer: Beaver triples (Beaver 1991; Du and Zhan 2002).

For an operation f, a triple is two uniformly random masks a and b, and f(a, b). The two computing
sites get shares of all three. Each generates its shares from a key that the dealer sent it, so only
the second site's share of f(a, b) is transmitted.
"""

from collections.abc import Callable
from math import prod
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from ppdm_duck.errors import TooLargeError
from ppdm_duck.kernels.matmul import multiply_matrices
from ppdm_duck.parties.mpc.channel import Channel, create_malformed_error
from ppdm_duck.parties.mpc.roster import Roster
from ppdm_duck.parties.mpc.secret_sharing import (
    KEY_BYTES,
    MaskGenerator,
    Shape,
    Shares,
    add_in_ring,
    generate_key,
    subtract_in_ring,
    to_ring,
    unpack_bits,
)

MAX_TRIPLE_ARRAY_BYTES = 1 << 30
_MAX_AXES = 6
# A request has three rows, each padded with -1: the operation's index and the two operand shapes.
_REQUEST_SHAPE = (3, _MAX_AXES)


class Operation(NamedTuple):
    """A function of two arrays, for which the dealer supplies triples."""

    function: Callable[[Shares, Shares], Shares]
    get_result_shape: Callable[[Shape, Shape], Shape]
    operand_dtype: DTypeLike
    result_dtype: DTypeLike


MULTIPLY = Operation(np.multiply, np.broadcast_shapes, np.uint64, np.uint64)
MATMUL = Operation(multiply_matrices, lambda left, right: (left[0], right[1]), np.uint64, np.uint64)
BITWISE_AND = Operation(np.bitwise_and, np.broadcast_shapes, np.uint8, np.uint8)
SELECT_ROWS = Operation(
    lambda condition, rows: unpack_bits(condition, len(rows))[:, None] * rows,
    lambda _, rows_shape: rows_shape,
    np.uint8,
    np.uint8,
)
BITS_TO_RING = Operation(  # unary: the right operand is empty
    lambda bits, _: unpack_bits(bits).astype(np.uint64),
    lambda bits_shape, _: (*bits_shape[:-1], 8 * bits_shape[-1]),
    np.uint8,
    np.uint64,
)
# Requests identify an operation by its index in this list, so the order is part of the protocol.
OPERATIONS = [MULTIPLY, MATMUL, BITWISE_AND, SELECT_ROWS, BITS_TO_RING]


class Dealer:
    """The producer of triples. It receives nothing, except for shapes if it is external."""

    def __init__(self, channel: Channel, roster: Roster) -> None:
        self._channel, self._second_site = channel, roster.second_site
        self._generators = [
            send_generator_key(channel, site) for site in (roster.first_site, roster.second_site)
        ]

    def deal_triple(self, operation: Operation, left_shape: Shape, right_shape: Shape) -> None:
        """Send the second site its share of f(a, b). The sites generate all the other shares."""
        first_generator, second_generator = self._generators
        masks = [
            add_in_ring(
                first_generator.generate_mask(shape, operation.operand_dtype),
                second_generator.generate_mask(shape, operation.operand_dtype),
            )
            for shape in (left_shape, right_shape)
        ]
        product = operation.function(*masks)
        first_share = first_generator.generate_mask(product.shape, operation.result_dtype)
        self._channel.send_array(self._second_site, subtract_in_ring(product, first_share))

    def serve_requests(self) -> None:
        """Deal triples on request until an empty request arrives.

        An external dealer needs requests because it does not run the sites' program.
        """
        while (request := self._receive_request()).max() >= 0:
            try:
                (index,), left_shape, right_shape = (
                    tuple(row[row >= 0].tolist()) for row in request
                )
                _check_triple_size(OPERATIONS[index], left_shape, right_shape)
                self.deal_triple(OPERATIONS[index], left_shape, right_shape)
            except ValueError, IndexError, TooLargeError:
                raise create_malformed_error(self._second_site) from None

    def _receive_request(self) -> Shares:
        return self._channel.receive_array(self._second_site, _REQUEST_SHAPE, np.int64)


class DealerClient:
    """A computing site's source of triple shares."""

    def __init__(self, channel: Channel, roster: Roster) -> None:
        self._channel, self._dealer = channel, roster.dealer
        self._generator = receive_generator_key(channel, roster.dealer)
        self._is_first_site = channel.name == roster.first_site
        self._sends_requests = roster.outsider is not None and not self._is_first_site

    def start_triple(
        self, operation: Operation, left_shape: Shape, right_shape: Shape
    ) -> tuple[Shares, Shares]:
        """Return shares of a new triple's masks a and b. Call `finish_triple` next."""
        _check_triple_size(operation, left_shape, right_shape)
        self._send_request((OPERATIONS.index(operation),), left_shape, right_shape)
        return (
            self._generator.generate_mask(left_shape, operation.operand_dtype),
            self._generator.generate_mask(right_shape, operation.operand_dtype),
        )

    def finish_triple(self, operation: Operation, left_shape: Shape, right_shape: Shape) -> Shares:
        """Return a share of f(a, b) for the masks from `start_triple`."""
        shape = operation.get_result_shape(left_shape, right_shape)
        if self._is_first_site:
            return self._generator.generate_mask(shape, operation.result_dtype)
        return self._channel.receive_array(self._dealer, shape, operation.result_dtype)

    def stop_dealer(self) -> None:
        """Send an external dealer the empty request that ends its loop."""
        self._send_request((), (), ())

    def _send_request(self, *rows: Shape) -> None:
        if self._sends_requests:
            padded_rows = [[*row, *[-1] * (_MAX_AXES - len(row))] for row in rows]
            self._channel.send_array(self._dealer, to_ring(padded_rows))


def send_generator_key(channel: Channel, peer: str) -> MaskGenerator:
    """Send a new key to `peer`, and return the generator that only these two parties have."""
    key = generate_key()
    channel.send_array(peer, key)
    return MaskGenerator(key)


def receive_generator_key(channel: Channel, peer: str) -> MaskGenerator:
    """Receive a key from `peer`, and return its generator."""
    return MaskGenerator(channel.receive_array(peer, (KEY_BYTES,), np.uint8))


def _check_triple_size(operation: Operation, left_shape: Shape, right_shape: Shape) -> None:
    arrays = [
        (left_shape, operation.operand_dtype),
        (right_shape, operation.operand_dtype),
        (operation.get_result_shape(left_shape, right_shape), operation.result_dtype),
    ]
    byte_count = max(prod(shape) * np.dtype(dtype).itemsize for shape, dtype in arrays)
    if byte_count > MAX_TRIPLE_ARRAY_BYTES:
        raise TooLargeError(
            f"One operation needs {byte_count >> 20:,} MiB of masks; the limit is "
            f"{MAX_TRIPLE_ARRAY_BYTES >> 20:,} MiB. Raise min_support or min_count, or use fewer "
            "rows or columns."
        )
