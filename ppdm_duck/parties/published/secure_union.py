"""The union of the sites' itemsets by commutative encryption (Kantarcioglu and Clifton 2004).

The cipher is Pohlig-Hellman, on the quadratic residues modulo a safe prime. The prime has 128 bits,
which keeps the simulation fast and is far too short for secrecy.
"""

import secrets
from collections.abc import Iterable
from hashlib import shake_256

import numpy as np

from ppdm_duck.kernels.ragged import Int32Array
from ppdm_duck.parties.mpc.secret_sharing import BoolArray
from ppdm_duck.parties.published.transcript import Transcript

PRIME = 2**128 - 15_449
GROUP_ORDER = (PRIME - 1) // 2


def compute_secure_union(
    transcript: Transcript, candidates: Int32Array, is_large: BoolArray
) -> BoolArray:
    """Return whether each candidate is locally large at any site. `is_large` has a row per site."""
    sites, send = transcript.sites, transcript.send
    keys = [1 + secrets.randbelow(GROUP_ORDER - 1) for _ in sites]
    plaintexts = [_to_group_element(shake_256(row.tobytes()).digest(32)) for row in candidates]
    merged: list[set[int]] = [set(), set()]  # at sites 0 and 1
    for origin, is_large_at_origin in enumerate(is_large):
        # Phases 0 and 1: fakes hide the site's number of itemsets, and every site encrypts them.
        values = [
            plaintext if is_real else _to_group_element(secrets.token_bytes(32))
            for plaintext, is_real in zip(plaintexts, is_large_at_origin, strict=True)
        ]
        current = origin
        for step in range(len(sites)):
            previous, current = current, (origin + step) % len(sites)
            received = send(sites[previous], sites[current], "partly encrypted itemsets", values)
            values = _exponentiate_and_sort(received, keys[current])
        # Phase 2: no site may see its own set fully encrypted, so odd and even sites merge apart.
        collector = 1 - origin % 2
        received = send(sites[current], sites[collector], "encrypted itemsets", values)
        merged[collector].update(received)
    # Phase 3 unites the two halves. Phase 4 decrypts, for which the order of keys is irrelevant.
    values = sorted(merged[0].union(send(sites[1], sites[0], "merged itemsets", sorted(merged[1]))))
    for index, key in enumerate(keys):
        received = send(sites[max(index - 1, 0)], sites[index], "partly decrypted union", values)
        values = _exponentiate_and_sort(received, pow(key, -1, GROUP_ORDER))
    decrypted = set(values)
    in_union = np.array([plaintext in decrypted for plaintext in plaintexts])
    transcript.broadcast(sites[-1], "locally large itemsets", candidates[in_union])
    return in_union


def _to_group_element(digest: bytes) -> int:
    return pow(int.from_bytes(digest), 2, PRIME)


def _exponentiate_and_sort(values: Iterable[int], exponent: int) -> list[int]:
    """Encrypt or decrypt `values`. Sorting hides which output came from which input."""
    return sorted(pow(value, exponent, PRIME) for value in values)
