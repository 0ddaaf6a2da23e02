"""A party's private, ordered connections to its peers.

A message is the raw bytes of an array. The receiver derives the dtype and shape from public
values, so it parses nothing and rejects a message of any other size.
"""

from abc import ABC, abstractmethod
from math import prod

import numpy as np
from numpy.typing import DTypeLike

from ppdm_duck.errors import PartyError
from ppdm_duck.parties.mpc.secret_sharing import Shape, Shares

# A sender blocks at this many unread messages, which limits how far the dealer can run ahead.
MAX_UNREAD_MESSAGES = 4


class Channel(ABC):
    """The connections of the party `name`. A transport implements the two byte-level methods."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.sent_bytes = 0

    @abstractmethod
    def send_bytes(self, peer: str, message: bytes) -> None:
        """Queue `message` for `peer`."""

    @abstractmethod
    def receive_bytes(self, peer: str, expected_size: int) -> bytes:
        """Return the next message from `peer`. Reading may stop once it exceeds `expected_size`."""

    def send_array(self, peer: str, values: Shares) -> None:
        """Send an array in little-endian byte order."""
        self.sent_bytes += values.nbytes
        self.send_bytes(peer, values.astype(values.dtype.newbyteorder("<"), copy=False).tobytes())

    def receive_array(self, peer: str, shape: Shape, dtype: DTypeLike) -> Shares:
        """Return the next array from `peer`. It is read-only."""
        expected_size = prod(shape) * np.dtype(dtype).itemsize
        message = self.receive_bytes(peer, expected_size)
        if len(message) != expected_size:
            raise create_malformed_error(peer, is_oversized=len(message) > expected_size)
        return np.frombuffer(message, np.dtype(dtype).newbyteorder("<")).reshape(shape)


def create_malformed_error(peer: str, *, is_oversized: bool = False) -> PartyError:
    """Create the error for a message that violates the protocol."""
    return PartyError(
        f"{peer} sent {'an oversized' if is_oversized else 'a malformed'} message, so the job "
        "was aborted. Check that every party runs the same version of ppdm-duck."
    )


def create_aborted_error(peer: str) -> PartyError:
    """Create the error for a peer that aborted. Its reason may be private, so it is not sent."""
    return PartyError(f"{peer} aborted the job. See that party's output for the reason.")
