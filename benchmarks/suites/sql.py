"""Mining from one DuckDB table into another, with a macro or with a peer."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import duckdb
import pyarrow as pa

import ppdm_duck as ppdm
from benchmarks import cases, peers
from benchmarks.cases import Baskets, Case, load_baskets
from benchmarks.comparison import TIMING_NOTE, Measurement, build_comparison_row
from benchmarks.report import Table
from benchmarks.settings import Settings
from benchmarks.timing import disable_gc, time_call
from benchmarks.verification import compute_fingerprint

_ITEMSET_COLUMNS = "list_sort(itemset) as itemset, count, count / $baskets as support"
_RULE_COLUMNS = """
    list_sort(antecedent) as antecedent, list_sort(consequent) as consequent,
    count, antecedent_count, consequent_count, count / $baskets as support,
    count / antecedent_count as confidence,
    count / antecedent_count * $baskets / consequent_count as lift
"""
_RULES_CALL = f"ppdm_rules('lines', min_count := {{}}, min_confidence := {cases.MIN_CONFIDENCE}"


class Comparison(NamedTuple):
    title: str
    macro: str
    peer_columns: str
    miners: list[peers.Peer]
    cases: list[Case]


COMPARISONS = [
    Comparison(
        "SQL: itemsets",
        "ppdm_itemsets('lines', min_count := {})",
        _ITEMSET_COLUMNS,
        peers.ITEMSET_MINERS,
        cases.REFERENCE_CASES,
    ),
    Comparison(
        "SQL: rules with one-item consequents",
        _RULES_CALL + ", max_consequent_len := 1)",
        _RULE_COLUMNS,
        peers.ONE_CONSEQUENT_MINERS,
        [cases.RETAIL, cases.RETAIL_LOW, cases.T10],
    ),
    Comparison(
        "SQL: rules with any consequent",
        _RULES_CALL + ")",
        _RULE_COLUMNS,
        peers.ANY_CONSEQUENT_MINERS,
        [cases.RETAIL, cases.CHESS],
    ),
]


def run_suite(settings: Settings) -> Iterator[Table]:
    note = (
        "`CREATE TABLE` from the macro, against a peer that reads the same table through Arrow "
        f"and fills a table of the same columns, with items decoded and sorted. {TIMING_NOTE}"
    )
    with ppdm.register(duckdb.connect()) as connection:
        for comparison in COMPARISONS:
            table = Table(comparison.title, note, is_charted=comparison is COMPARISONS[0])
            for case in comparison.cases:
                baskets = load_baskets(settings.data_directory / case.file)
                connection.execute("drop table if exists lines")
                connection.from_arrow(baskets.rows.to_arrow()).create("lines")
                measure = partial(_measure_table_creation, connection, baskets)
                macro_call = comparison.macro.format(case.min_count)
                query = f"create or replace table result as from {macro_call}"
                connection.execute(query)  # loads the kernels
                measurement = measure("ppdm", partial(connection.execute, query))
                peer_measurements = (
                    measure(
                        peer.name,
                        partial(
                            _create_table_with_peer, connection, peer, case, comparison.peer_columns
                        ),
                    )
                    for peer in comparison.miners
                )
                table.rows.append(
                    build_comparison_row(str(case), measurement, peer_measurements, target=2)
                )
            yield table


@disable_gc()
def _measure_table_creation(
    connection: duckdb.DuckDBPyConnection,
    baskets: Baskets,
    name: str,
    create_table: Callable[[], object],
) -> Measurement:
    seconds, _ = time_call(create_table)
    result = connection.sql("from result").to_arrow_table()
    connection.execute("drop table result")
    return Measurement(name, seconds, compute_fingerprint(result, baskets.item_labels))


def _create_table_with_peer(
    connection: duckdb.DuckDBPyConnection, peer: peers.Peer, case: Case, columns: str
) -> None:
    baskets = Baskets(connection.sql("from lines").pl())
    miner = peer.prepare(baskets, case.min_count)
    encoded = miner.to_table(miner.mine())
    decoded = [
        _decode_items(column.combine_chunks(), baskets.item_labels) for column in encoded.columns
    ]
    # In batches, so that DuckDB reads with all its threads.
    batches = pa.table(decoded, names=encoded.column_names).to_batches(max_chunksize=122_880)
    connection.register("mined", pa.Table.from_batches(batches))
    query = f"create or replace table result as select {columns} from mined"
    connection.execute(query, {"baskets": baskets.basket_count})
    connection.unregister("mined")


def _decode_items(column: pa.Array, item_labels: pa.Array) -> pa.Array:
    if not pa.types.is_list(column.type):
        return column
    return pa.ListArray.from_arrays(column.offsets, item_labels.take(column.values))
