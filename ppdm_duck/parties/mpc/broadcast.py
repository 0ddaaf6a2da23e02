"""Broadcasts of each site's public values. They use `Party.open`, so they appear in its log."""

import numpy as np

from ppdm_duck.parties.mpc.channel import create_malformed_error
from ppdm_duck.parties.mpc.party import Party
from ppdm_duck.parties.mpc.secret_sharing import to_ring

MAX_STRING_BYTES = 1 << 26  # in one site's broadcast
_TERMINATOR = b"\xff"  # never occurs in UTF-8


def broadcast_size(party: Party, size: int, description: str, max_size: int) -> dict[str, int]:
    """Broadcast `size`, and return every site's value by site name.

    Receivers allocate memory from these sizes, so they reject one above `max_size`.
    """
    sites = party.roster.sites
    one_hot = to_ring([size * (site == party.name) for site in sites])
    opened = party.open(party.share_sum(one_hot), description)
    sizes = dict(zip(sites, opened.tolist(), strict=True))
    for site in sites:
        if sizes[site] > max_size:
            raise create_malformed_error(site, is_oversized=True)
    return sizes


def broadcast_strings(party: Party, strings: list[str], description: str) -> dict[str, list[str]]:
    """Broadcast `strings`, and return every site's strings by site name."""
    encoded = np.frombuffer(b"".join(string.encode() + _TERMINATOR for string in strings), np.uint8)
    sizes = broadcast_size(party, len(encoded), f"length of {description}", MAX_STRING_BYTES)
    strings_by_site = {}
    for site, size in sizes.items():
        shares = party.share_input(site, encoded, (size,), np.uint8)
        payload = party.open(shares, f"{description} at {site}").tobytes()
        try:
            strings_by_site[site] = [part.decode() for part in payload.split(_TERMINATOR)[:-1]]
        except UnicodeDecodeError:
            raise create_malformed_error(site) from None
    return strings_by_site
