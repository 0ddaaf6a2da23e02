"""The secure two-party circuits that the papers assume as building blocks.

The papers cite Yao's garbled circuits. These use the secret sharing of `ppdm_duck.parties.mpc`
instead, in this process. Shares are uniformly random, so a transcript records only the outputs.
"""

from collections.abc import Callable

import numpy as np

from ppdm_duck.parties.in_process import build_roster, run_program
from ppdm_duck.parties.mpc.circuits import is_at_least
from ppdm_duck.parties.mpc.party import Party
from ppdm_duck.parties.mpc.secret_sharing import (
    BoolArray,
    RingArray,
    Shares,
    pack_bits,
    unpack_bits,
)


def evaluate_at_least(left: RingArray, right: RingArray) -> BoolArray:
    """Securely test `(left - right) mod m < m / 2` for two sites' inputs, with m = 2**64."""
    return _evaluate_circuit(is_at_least, left, right)


def evaluate_and(left: BoolArray, right: BoolArray) -> BoolArray:
    """Securely compute the AND of two sites' bits."""
    packed = _evaluate_circuit(Party.bitwise_and, pack_bits(left), pack_bits(right))
    return unpack_bits(packed, len(left))


def _evaluate_circuit(
    circuit: Callable[[Party, Shares, Shares], Shares], *inputs: Shares
) -> Shares:
    roster = build_roster(inputs)

    def run_circuit(party: Party) -> Shares:
        left, right = (
            party.share_input(site, values, values.shape, values.dtype)
            for site, values in zip(roster.sites, inputs, strict=True)
        )
        return party.open(circuit(party, left, right), "the circuit's output")

    return np.asarray(run_program(roster, run_circuit).result[0])
