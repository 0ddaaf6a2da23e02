"""Sets of patterns as zero-suppressed decision diagrams (ZDDs). This imports graphillion."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from threading import Lock
from typing import Any

from ppdm_duck.extras import require_extra
from ppdm_duck.parties.published.simulation import MAX_PATTERNS, Itemset, check_limit

with require_extra("study"):
    from graphillion import setset

type Zdd = Any

_UNIVERSE_LOCK = Lock()


@contextmanager
def use_universe(codes: range) -> Iterator[None]:
    """Set graphillion's variable order, which is global to the process, and restore it on exit."""
    with _UNIVERSE_LOCK:
        previous_universe = setset.universe()
        setset.set_universe(list(codes))
        try:
            yield
        finally:
            setset.set_universe(previous_universe)


def build_zdd(patterns: Iterable[Iterable[int]]) -> Zdd:
    """Build the ZDD of `patterns`."""
    return setset([set(pattern) for pattern in patterns])


def list_patterns(zdd: Zdd) -> list[Itemset]:
    """Return the non-empty patterns of `zdd`, sorted."""
    return sorted(tuple(sorted(pattern)) for pattern in zdd if pattern)


def merge_closed_patterns(left: Zdd, right: Zdd) -> Zdd:
    """Return the closed patterns of two databases together: both sets and their intersections."""
    return left | right | left.meet(right)


def find_closed_patterns(baskets: Iterable[Iterable[int]]) -> Zdd:
    """Return every intersection of baskets. Each added basket at most doubles their number."""
    zdd = build_zdd([])
    for basket in baskets:
        zdd = merge_closed_patterns(zdd, build_zdd([basket]))
        check_limit(zdd.len(), MAX_PATTERNS, "closed patterns")
    return zdd
