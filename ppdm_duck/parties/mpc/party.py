"""One site's interface to a computation on secret shares.

Every site runs the same program, and so makes the same calls with the same shapes. The two
computing sites hold the shares. Any other site holds arrays of zeros instead, so a program never
branches on its role. `Party.open` is the only way to reconstruct a shared value.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from ppdm_duck.parties.mpc import dealer
from ppdm_duck.parties.mpc.channel import Channel
from ppdm_duck.parties.mpc.dealer import (
    Dealer,
    DealerClient,
    Operation,
    receive_generator_key,
    send_generator_key,
)
from ppdm_duck.parties.mpc.roster import Roster
from ppdm_duck.parties.mpc.secret_sharing import (
    BoolArray,
    MaskGenerator,
    PackedBits,
    RingArray,
    Shape,
    Shares,
    add_in_ring,
    pack_bits,
    subtract_in_ring,
    unpack_bits,
)

# Computes a result share from the masked operands, the shares of a and b, and the share of f(a, b).
_Combiner = Callable[[list[Shares], tuple[Shares, Shares], Shares], Shares]


class Opening(NamedTuple):
    """A log entry for values that were reconstructed from their shares.

    Attributes:
        description: What the values are.
        value_count: The number of values.
        recipient: The site that learned them, or None for all sites.
    """

    description: str
    value_count: int
    recipient: str | None


class Party:
    """Vectorized operations on shares. `secret_sharing` describes the array types."""

    def __init__(self, channel: Channel, roster: Roster) -> None:
        self.name, self.roster = channel.name, roster
        self.opened: list[Opening] = []
        self.is_first_site = self.name == roster.first_site
        self._channel = channel
        self._other_computing_site = roster.second_site if self.is_first_site else roster.first_site
        self._dealer = Dealer(channel, roster) if self.name == roster.dealer else None
        # Only the computing sites have a client.
        self._dealer_client = (
            DealerClient(channel, roster) if self.name in roster.sites[:2] else None
        )
        # Each non-computing site has a generator in common with the first site, which supplies
        # one-time pads for its inputs and outputs.
        self._pad_generators: dict[str, MaskGenerator] = {}
        for site in roster.sites[2:]:
            if self.name == site:
                self._pad_generators[site] = send_generator_key(channel, roster.first_site)
            elif self.is_first_site:
                self._pad_generators[site] = receive_generator_key(channel, site)

    def share_constant(self, values: Shares) -> Shares:
        """Return shares of public values."""
        return values if self.is_first_site else np.zeros_like(values)

    def share_input(
        self, owner: str, values: Shares | None, shape: Shape, dtype: DTypeLike = np.uint64
    ) -> Shares:
        """Return shares of the `values` of the site `owner`. Other sites' `values` are ignored."""
        if self.name == owner:
            assert values is not None
            assert (values.shape, values.dtype) == (shape, dtype)
            if self._dealer_client:
                # The other share is zero. That is safe because a share is masked before any use.
                return values.copy()
            pad = self._pad_generators[owner].generate_mask(shape, dtype)
            self._channel.send_array(self.roster.second_site, subtract_in_ring(values, pad))
        elif self._dealer_client and owner in self.roster.sites[2:]:
            if self.is_first_site:
                return self._pad_generators[owner].generate_mask(shape, dtype)
            return self._channel.receive_array(owner, shape, dtype).copy()
        return np.zeros(shape, dtype)

    def share_sum(self, values: RingArray) -> RingArray:
        """Return shares of the elementwise sum of every site's `values`."""
        total = np.zeros_like(values)
        for site in self.roster.sites:
            total += self.share_input(site, values, values.shape)
        return total

    def multiply(self, left: RingArray, right: RingArray) -> RingArray:
        """Multiply elementwise. Shapes broadcast, but operands are sent without broadcasting."""
        return self._apply_bilinear(dealer.MULTIPLY, left, right)

    def matmul(self, left: RingArray, right: RingArray) -> RingArray:
        """Multiply two matrices, with traffic proportional to their sizes."""
        return self._apply_bilinear(dealer.MATMUL, left, right)

    def bitwise_and(self, left: PackedBits, right: PackedBits) -> PackedBits:
        """Compute the AND of packed bits. Shapes broadcast."""
        return self._apply_bilinear(dealer.BITWISE_AND, left, right)

    def bitwise_not(self, bits: Shares) -> Shares:
        """Invert Booleans or packed bits."""
        return ~bits if self.is_first_site else bits

    def select_rows(self, condition: BoolArray, rows: PackedBits) -> PackedBits:
        """Return `rows`, with zeros in each row whose shared `condition` is false."""
        return self._apply_bilinear(dealer.SELECT_ROWS, pack_bits(condition), rows)

    def bits_to_ring(self, bits: BoolArray) -> RingArray:
        """Convert XOR shares of Booleans to additive shares of the integers 0 and 1."""

        def unmask_bits(masked: list[Shares], _: tuple[Shares, Shares], mask: Shares) -> Shares:
            # bit = masked_bit XOR mask = masked_bit + mask * (1 - 2 * masked_bit)
            masked_bits = unpack_bits(masked[0]).astype(np.uint64)
            return add_in_ring(self.share_constant(masked_bits), mask * (1 - 2 * masked_bits))

        integers = self._apply_with_triple(
            dealer.BITS_TO_RING, pack_bits(bits), np.empty(0, np.uint8), unmask_bits
        )
        return integers[..., : bits.shape[-1]]

    def open(self, shares: Shares, description: str, *, recipient: str | None = None) -> Shares:
        """Reconstruct shared values, and log that in `opened` under `description`.

        If there is a `recipient`, only that site gets the values, and the others get zeros.
        """
        self.opened.append(Opening(description, shares.size, recipient))
        payload = pack_bits(shares) if shares.dtype == np.bool_ else shares
        if recipient is None:
            values = self._open_to_all(payload)
        else:
            values = self._open_to_site(recipient, payload)
        return unpack_bits(values, shares.shape[-1]) if shares.dtype == np.bool_ else values

    def stop_dealer(self) -> None:
        """Tell an external dealer that the program has ended."""
        if self._dealer_client:
            self._dealer_client.stop_dealer()

    def _open_to_all(self, shares: Shares) -> Shares:
        if not self._dealer_client:
            return self._receive_like(self.roster.first_site, shares).copy()
        [values] = self._reconstruct_values(shares)
        for site in self.roster.sites[2:] if self.is_first_site else ():
            self._channel.send_array(site, values)
        return values

    def _open_to_site(self, recipient: str, shares: Shares) -> Shares:
        """Open to one site. A non-computing site gets the values plus its pad, never a share."""
        second_site = self.roster.second_site
        if recipient in self.roster.sites[:2]:
            if self.name == recipient:
                return add_in_ring(shares, self._receive_like(self._other_computing_site, shares))
            if self._dealer_client:
                self._channel.send_array(recipient, shares)
        elif self.is_first_site:
            pad = self._pad_generators[recipient].generate_mask(shares.shape, shares.dtype)
            self._channel.send_array(second_site, add_in_ring(shares, pad))
        elif self.name == second_site:
            padded_shares = self._receive_like(self._other_computing_site, shares)
            self._channel.send_array(recipient, add_in_ring(shares, padded_shares))
        elif self.name == recipient:
            pad = self._pad_generators[recipient].generate_mask(shares.shape, shares.dtype)
            return subtract_in_ring(self._receive_like(second_site, shares), pad)
        return np.zeros_like(shares)

    def _apply_bilinear(self, operation: Operation, left: Shares, right: Shares) -> Shares:
        """Apply a bilinear f, using f(x, y) = f(x - a, y) + f(a, y - b) + f(a, b)."""

        def add_terms(
            masked: list[Shares], masks: tuple[Shares, Shares], product: Shares
        ) -> Shares:
            f = operation.function
            return add_in_ring(add_in_ring(f(masked[0], right), f(masks[0], masked[1])), product)

        return self._apply_with_triple(operation, left, right, add_terms)

    def _apply_with_triple(
        self, operation: Operation, left: Shares, right: Shares, combine: _Combiner
    ) -> Shares:
        """Reconstruct `left - a` and `right - b` at the computing sites, and call `combine`."""
        assert left.dtype == right.dtype == operation.operand_dtype
        shapes = left.shape, right.shape
        if self._dealer:
            self._dealer.deal_triple(operation, *shapes)
        if not self._dealer_client:
            return np.zeros(operation.get_result_shape(*shapes), operation.result_dtype)
        masks = self._dealer_client.start_triple(operation, *shapes)
        masked = self._reconstruct_values(
            subtract_in_ring(left, masks[0]), subtract_in_ring(right, masks[1])
        )
        return combine(masked, masks, self._dealer_client.finish_triple(operation, *shapes))

    def _reconstruct_values(self, *arrays: Shares) -> list[Shares]:
        """Exchange shares with the other computing site, in one message each way, and add them."""
        peer = self._other_computing_site
        local_shares = np.concatenate([shares.ravel() for shares in arrays])
        self._channel.send_array(peer, local_shares)
        values = add_in_ring(local_shares, self._receive_like(peer, local_shares))
        parts = np.split(values, np.cumsum([shares.size for shares in arrays[:-1]], dtype=int))
        return [part.reshape(shares.shape) for part, shares in zip(parts, arrays, strict=True)]

    def _receive_like(self, peer: str, prototype: Shares) -> Shares:
        """Receive an array with the shape and dtype of `prototype`."""
        return self._channel.receive_array(peer, prototype.shape, prototype.dtype)
