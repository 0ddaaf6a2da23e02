"""Itemsets at other thresholds, row orders, data types and layouts than the reference cases."""

from collections.abc import Callable, Iterator
from functools import partial
from hashlib import md5
from uuid import UUID

import polars as pl

import ppdm_duck as ppdm
from benchmarks.cases import BMS, CHESS_LOW, RETAIL, T10, Case, load_baskets
from benchmarks.comparison import TIMING_NOTE, build_comparison_row, measure_peer, measure_ppdm
from benchmarks.peers import ITEMSET_MINERS
from benchmarks.report import Table
from benchmarks.settings import Settings

THRESHOLD_CASES = [
    Case("retail.dat", 30),
    Case("retail.dat", 882),
    Case("T10I4D100K.dat", 15),
    Case("T10I4D100K.dat", 500),
    Case("BMS-WebView-2.dat", 78),
    Case("mushroom.dat", 813),
    Case("chess.dat", 2238),
    Case("connect.dat", 60802),
    Case("online_retail.csv.gz", 130),
]
TRANSFORMED_CASES = [RETAIL, T10, BMS, CHESS_LOW]


def _replace_ids_with_uuids(rows: pl.DataFrame) -> pl.DataFrame:
    ids = rows["basket"].unique()
    uuids = [str(UUID(bytes=md5(str(basket).encode()).digest())) for basket in ids]
    return rows.with_columns(pl.col("basket").replace_strict(ids, uuids))


TRANSFORMS: dict[str, Callable[[pl.DataFrame], pl.DataFrame]] = {
    "shuffled rows": lambda rows: rows.sample(fraction=1, shuffle=True, seed=0),
    "text ids and items": lambda rows: rows.cast(pl.String),
    "UUID ids, as text": _replace_ids_with_uuids,
    "list column": lambda rows: rows.group_by("basket", maintain_order=True).agg("item"),
}


def run_suite(settings: Settings) -> Iterator[Table]:
    note = f"Peers get the same pre-encoded integers for every form of ppdm's input. {TIMING_NOTE}"
    table = Table("Itemsets at other thresholds and from other tables", note)
    for case in [*THRESHOLD_CASES, *TRANSFORMED_CASES]:
        baskets = load_baskets(settings.data_directory / case.file)
        peer_measurements = [measure_peer(baskets, case, peer) for peer in ITEMSET_MINERS]
        frames = {str(case): baskets.rows}
        if case in TRANSFORMED_CASES:
            frames = {
                f"{case}, {name}": transform(baskets.rows) for name, transform in TRANSFORMS.items()
            }
        for title, frame in frames.items():
            measurement = measure_ppdm(
                baskets, partial(ppdm.itemsets, frame, min_count=case.min_count)
            )
            table.rows.append(build_comparison_row(title, measurement, peer_measurements, target=2))
    yield table
