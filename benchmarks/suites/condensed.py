"""Closed and maximal itemsets and generators on the reference cases."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import fim
import pyarrow as pa

import ppdm_duck as ppdm
from benchmarks import cases
from benchmarks.cases import Baskets, Case, load_baskets
from benchmarks.comparison import TIMING_NOTE, build_comparison_row, measure_peer, measure_ppdm
from benchmarks.peers import ITEMSET_TYPE, Peer, PreparedMiner, build_pyfim_input
from benchmarks.report import Row, Table
from benchmarks.settings import Settings
from benchmarks.verification import require_equal

MUSHROOM, CHESS = Case("mushroom.dat", 813), Case("chess.dat", 2238)
SPARSE_CASES = [
    cases.GROCERIES,
    cases.RETAIL,
    cases.RETAIL_LOW,
    cases.T10,
    cases.BMS,
    cases.ONLINE_RETAIL,
]
DENSE_CASES = [MUSHROOM, cases.MUSHROOM, cases.CHESS, CHESS, cases.CHESS_LOW, cases.CONNECT]
EXPECTED_ROW_COUNTS = {
    cases.GROCERIES: {"closed": 13_464, "maximal": 7_794},
    cases.RETAIL: {"closed": 7_572, "maximal": 3_452},
    MUSHROOM: {"closed": 4_885, "maximal": 547},
    CHESS: {"closed": 23_892, "maximal": 891},
}


def run_suite(settings: Settings) -> Iterator[Table]:
    note = (
        "ppdm starts from a table of rows, and pyfim from lists of codes, with the faster of "
        f"`eclat` and `fpgrowth`. Itemsets and counts agree by checksum. {TIMING_NOTE}"
    )
    for kind in ("closed", "maximal"):
        rows = [
            _compare_with_pyfim(settings, case, kind, 2 if case in SPARSE_CASES else 1)
            for case in SPARSE_CASES + DENSE_CASES
        ]
        yield Table(f"{kind.title()} itemsets", note, rows)
    rows = [
        _compare_with_pyfim(settings, case, "generators", 1)
        for case in (cases.RETAIL_LOW, MUSHROOM, CHESS)
    ]
    yield Table("Generators", note, rows)


def _compare_with_pyfim(settings: Settings, case: Case, kind: str, target: float) -> Row:
    baskets = load_baskets(settings.data_directory / case.file)
    measurement = measure_ppdm(
        baskets, partial(ppdm.itemsets, baskets.rows, min_count=case.min_count, kind=kind)
    )
    if expected_count := EXPECTED_ROW_COUNTS.get(case, {}).get(kind):
        require_equal(f"{case}, {kind} itemsets", measurement.fingerprint.row_count, expected_count)
    peers = (
        Peer("pyfim", partial(_prepare_pyfim, algorithm, kind))
        for algorithm in (fim.eclat, fim.fpgrowth)
    )
    return build_comparison_row(
        str(case), measurement, (measure_peer(baskets, case, peer) for peer in peers), target
    )


def _prepare_pyfim(
    algorithm: Callable[..., Any], kind: str, baskets: Baskets, min_count: int
) -> PreparedMiner:
    # An added empty basket would turn an item that occurs in every basket into a generator.
    lists = baskets.lists if kind == "generators" else build_pyfim_input(baskets)
    return PreparedMiner(
        partial(algorithm, lists, target=kind[0], supp=-min_count, report="a"),
        lambda result: pa.Table.from_struct_array(pa.array(result, ITEMSET_TYPE)),
    )
