"""Mining on Bloom filters at two sizes, compared with mining the baskets directly."""

from collections.abc import Iterator
from functools import partial

import polars as pl

import ppdm_duck as ppdm
from benchmarks.cases import RETAIL, load_baskets
from benchmarks.report import Row, Table
from benchmarks.settings import Settings
from benchmarks.timing import time_call
from benchmarks.verification import compute_fingerprint, require_equal
from ppdm_duck.parties.outsourced import Owner, Server

SUPPORTS = [0.005, 0.001]


def run_suite(settings: Settings) -> Iterator[Table]:
    note = (
        "Retail and its first tenth, in seconds. Mining includes the server's counting and the "
        "owner's recount. Without the correction, the result is checked against `ppdm.itemsets`."
    )
    table, retail = (
        Table("Outsourced mining", note),
        load_baskets(settings.data_directory / RETAIL.file),
    )
    for basket_count in (retail.basket_count // 10, retail.basket_count):
        table.rows.extend(
            _measure_mining(retail.rows.filter(pl.col("basket") < basket_count), basket_count)
        )
    yield table


def _measure_mining(rows: pl.DataFrame, basket_count: int) -> Iterator[Row]:
    encoding_seconds, owner = time_call(partial(Owner, rows))
    server = Server(owner.filters)
    for support in SUPPORTS:
        local_seconds, expected = time_call(partial(ppdm.itemsets, rows, min_support=support))
        for corrected in (False, True):
            mine = partial(owner.mine, server, min_support=support, corrected=corrected)
            mining_seconds, result = time_call(mine)
            if not corrected:
                fingerprints = (
                    compute_fingerprint(frame.to_arrow()) for frame in (result.itemsets, expected)
                )
                require_equal(f"{basket_count:,} baskets at {support}", *fingerprints)
            yield {
                "Baskets": basket_count,
                "Support": f"{support:.1%}",
                "Corrected": "yes" if corrected else "no",
                "Filter bytes": owner.filters.size_bytes,
                "Building filters": encoding_seconds,
                "Mining": mining_seconds,
                "`ppdm.itemsets`": local_seconds,
                "Sent": result.sent,
                "Recounted": result.recounted,
                "Missed": expected.height - result.itemsets.height,
                "Complete from": result.complete_from,
            }
