"""Association rules, mining included."""

from collections.abc import Iterator
from functools import partial

import ppdm_duck as ppdm
from benchmarks import cases
from benchmarks.cases import MIN_CONFIDENCE, Case, load_baskets
from benchmarks.comparison import TIMING_NOTE, build_comparison_row, measure_peer, measure_ppdm
from benchmarks.peers import ANY_CONSEQUENT_MINERS, ONE_CONSEQUENT_MINERS
from benchmarks.report import Row, Table
from benchmarks.settings import Settings

ONE_CONSEQUENT_CASES = [
    case for case in cases.REFERENCE_CASES if case not in (cases.MUSHROOM, cases.ONLINE_RETAIL)
]
ANY_CONSEQUENT_CASES = [cases.GROCERIES, cases.RETAIL, cases.T10, cases.CHESS]


def run_suite(settings: Settings) -> Iterator[Table]:
    note = (
        f"At confidence {MIN_CONFIDENCE}. Both sides mine the itemsets first and report the same "
        f"measures. Rules and their three counts agree by checksum. {TIMING_NOTE}"
    )
    rows = [
        _compare_with_peers(settings, case, max_consequent_len=1) for case in ONE_CONSEQUENT_CASES
    ]
    yield Table("Rules with one-item consequents", note, rows, is_charted=True)
    rows = [
        _compare_with_peers(settings, case, max_consequent_len=None)
        for case in ANY_CONSEQUENT_CASES
    ]
    yield Table("Rules with any consequent", note, rows, is_charted=True)


def _compare_with_peers(settings: Settings, case: Case, max_consequent_len: int | None) -> Row:
    baskets = load_baskets(settings.data_directory / case.file)
    peers = ONE_CONSEQUENT_MINERS if max_consequent_len else ANY_CONSEQUENT_MINERS
    mine = partial(
        ppdm.rules,
        baskets.rows,
        min_count=case.min_count,
        min_confidence=MIN_CONFIDENCE,
        max_consequent_len=max_consequent_len,
    )
    peer_measurements = (measure_peer(baskets, case, peer) for peer in peers)
    return build_comparison_row(
        str(case),
        measure_ppdm(baskets, mine),
        peer_measurements,
        target=3 if max_consequent_len else 10,
    )
