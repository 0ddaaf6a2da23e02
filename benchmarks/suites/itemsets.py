"""Frequent itemsets on the reference cases."""

from collections.abc import Iterator
from functools import partial
from statistics import geometric_mean

import ppdm_duck as ppdm
from benchmarks.cases import CHESS, GROCERIES, ONLINE_RETAIL, REFERENCE_CASES, load_baskets
from benchmarks.comparison import TIMING_NOTE, build_comparison_row, measure_peer, measure_ppdm
from benchmarks.peers import ITEMSET_MINERS, MLXTEND
from benchmarks.report import Metric, Row, Table
from benchmarks.settings import Settings

# mlxtend is too slow for the other cases.
MLXTEND_CASES = (GROCERIES, CHESS, ONLINE_RETAIL)


def run_suite(settings: Settings) -> Iterator[Table]:
    rows: list[Row] = []
    for case in REFERENCE_CASES:
        baskets = load_baskets(settings.data_directory / case.file)
        peers = [*ITEMSET_MINERS, MLXTEND] if case in MLXTEND_CASES else ITEMSET_MINERS
        measurement = measure_ppdm(
            baskets, partial(ppdm.itemsets, baskets.rows, min_count=case.min_count)
        )
        peer_measurements = (measure_peer(baskets, case, peer) for peer in peers)
        rows.append(
            build_comparison_row(
                str(case), measurement, peer_measurements, target=1 if case == GROCERIES else 2
            )
        )
    speedups = (cell.value for row in rows for cell in row.values() if isinstance(cell, Metric))
    rows.append(
        {"Case": "geometric mean", "Speed-up": Metric(geometric_mean(speedups), min_target=3)}
    )
    note = (
        "A case is a data set @ `min_count`. ppdm goes from a Polars table of (basket, item) rows "
        "to the full result. Peers get pre-encoded integers: pyfim as lists (the faster of "
        "`eclat` and `fpgrowth`, garbage collector off), rusket as a CSR matrix, mlxtend as a "
        f"one-hot frame. Itemsets and counts agree by checksum. {TIMING_NOTE}"
    )
    yield Table("Itemsets", note, rows, is_charted=True)
