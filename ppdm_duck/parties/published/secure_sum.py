"""The secure sum modulo 2**64 of Kantarcioglu and Clifton (2004). `addends` has a row per site."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ppdm_duck.kernels.ragged import Int64Array
from ppdm_duck.parties.mpc.secret_sharing import (
    BoolArray,
    MaskGenerator,
    RingArray,
    generate_key,
    to_ring,
)
from ppdm_duck.parties.published.circuits import evaluate_at_least
from ppdm_duck.parties.published.transcript import Transcript


@dataclass(frozen=True)
class SecureSum:
    """A sum to which the first site adds a random mask, and that ends at the last site."""

    transcript: Transcript
    collusion_proof: bool = False

    def open_sums(self, addends: Int64Array, label: str) -> Int64Array:
        """Broadcast and return the sums. `label` names the messages in the transcript."""
        first_site, *_, last_site = self.transcript.sites
        masked_sums, mask = self._compute_masked_sums(addends, label)
        sums = self.transcript.send(last_site, first_site, f"masked {label}", masked_sums) - mask
        return self.transcript.broadcast(first_site, label, sums.view(np.int64))

    def is_non_negative(self, addends: Int64Array, label: str) -> BoolArray:
        """Test `sum >= 0` without opening the sums (the paper's Protocol 2).

        The last site's masked sum is compared with the first site's mask in a secure circuit.
        """
        passes = evaluate_at_least(*self._compute_masked_sums(addends, f"excess {label}"))
        return self.transcript.broadcast(self.transcript.sites[-1], f"enough {label}", passes)

    def _compute_masked_sums(self, addends: Int64Array, label: str) -> tuple[RingArray, RingArray]:
        """Return the masked sums and the mask."""
        inputs, mask = to_ring(addends), _generate_masks(addends.shape[1])
        inputs[0] += mask
        add_inputs = self._add_with_shares if self.collusion_proof else self._add_around_ring
        return add_inputs(inputs, label), mask

    def _add_around_ring(self, inputs: RingArray, label: str) -> RingArray:
        partial_sum: RingArray = inputs[0]
        site_pairs = pairwise(self.transcript.sites)
        for (sender, receiver), receiver_input in zip(site_pairs, inputs[1:], strict=True):
            received = self.transcript.send(sender, receiver, f"masked {label}", partial_sum)
            partial_sum = received + receiver_input
        return partial_sum

    def _add_with_shares(self, inputs: RingArray, label: str) -> RingArray:
        """Secret-share each input among all sites, so only all the others together can learn it."""
        sites, send = self.transcript.sites, self.transcript.send
        subtotals = np.zeros_like(inputs)
        for sender, sender_input in zip(sites, inputs, strict=True):
            shares = _generate_masks(*inputs.shape)
            shares[0] += sender_input - shares.sum(axis=0)
            for index, receiver in enumerate(sites):
                subtotals[index] += send(sender, receiver, f"part of {label}", shares[index])
        for sender, subtotal in zip(sites, subtotals, strict=True):
            send(sender, sites[-1], f"subtotal of {label}", subtotal)
        return np.asarray(subtotals.sum(axis=0))


def _generate_masks(*shape: int) -> RingArray:
    return MaskGenerator(generate_key()).generate_mask(shape, np.uint64)
