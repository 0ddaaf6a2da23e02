"""Times one job in ppdm-duck and in each peer, and verifies that the results match."""

from collections.abc import Callable, Iterable
from math import inf
from typing import NamedTuple

import polars as pl

from benchmarks.cases import Baskets, Case
from benchmarks.peers import Peer
from benchmarks.report import Metric, Row
from benchmarks.timing import disable_gc, time_call
from benchmarks.verification import Fingerprint, compute_fingerprint, require_equal

TIMING_NOTE = (
    "Times are in seconds: the best of 3 to 25 runs, or of one or two for the slowest jobs."
)


class Measurement(NamedTuple):
    name: str
    seconds: float
    fingerprint: Fingerprint


def measure_ppdm(baskets: Baskets, mine: Callable[[], pl.DataFrame]) -> Measurement:
    # The first run may load or compile kernels.
    seconds, result = time_call(mine, min_runs=2)
    return Measurement("ppdm", seconds, compute_fingerprint(result.to_arrow(), baskets.item_labels))


@disable_gc()
def measure_peer(baskets: Baskets, case: Case, peer: Peer) -> Measurement:
    miner = peer.prepare(baskets, case.min_count)
    seconds, result = time_call(miner.mine)
    return Measurement(peer.name, seconds, compute_fingerprint(miner.to_table(result)))


def build_comparison_row(
    title: str,
    ppdm_measurement: Measurement,
    peer_measurements: Iterable[Measurement],
    target: float,
) -> Row:
    """Return a row with each tool's best time and the speed-up over the fastest peer."""
    peer_seconds: dict[str, float] = {}
    for peer in peer_measurements:
        require_equal(
            f"{title}, ppdm and {peer.name}", ppdm_measurement.fingerprint, peer.fingerprint
        )
        peer_seconds[peer.name] = min(peer.seconds, peer_seconds.get(peer.name, inf))
    speedup = Metric(min(peer_seconds.values()) / ppdm_measurement.seconds, min_target=target)
    row = {"Case": title, "Rows": ppdm_measurement.fingerprint.row_count, "Speed-up": speedup}
    return {**row, ppdm_measurement.name: ppdm_measurement.seconds, **peer_seconds}
