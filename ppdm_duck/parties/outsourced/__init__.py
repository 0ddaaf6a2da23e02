"""Outsourced mining on keyed Bloom filters (Qiu, Li and Wu 2007).

This is pseudonymisation, not encryption. The server receives no names, but it can reconstruct which
baskets contain which frequent items, and identify the items if it knows their rough frequencies.
"""

from ppdm_duck.parties.outsourced.filters import Filters
from ppdm_duck.parties.outsourced.owner import OutsourcedResult, Owner
from ppdm_duck.parties.outsourced.server import Reply, Request, Server

__all__ = ["Filters", "OutsourcedResult", "Owner", "Reply", "Request", "Server"]
