"""Itemsets on local Spark compared with MLlib's FPGrowth, and the shuffle traffic."""

import json
import os
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
import pyarrow as pa
from pyspark.ml.fpm import FPGrowth
from pyspark.sql import DataFrame, SparkSession, functions

import ppdm_duck as ppdm
from benchmarks.cases import RETAIL, Case, load_baskets
from benchmarks.comparison import Measurement, build_comparison_row
from benchmarks.report import Table
from benchmarks.settings import Settings
from benchmarks.timing import time_call
from benchmarks.verification import compute_fingerprint, require_equal

COPY_COUNTS, SLOT_COUNTS = (1, 10), (1, 2, 8)


def run_suite(settings: Settings) -> Iterator[Table]:
    for copies in COPY_COUNTS:
        rows = load_baskets(settings.data_directory / RETAIL.file).rows
        basket_ids = (pl.col("basket") * copies + copy for copy in range(copies))
        pl.concat(rows.with_columns(basket) for basket in basket_ids).write_parquet(
            _get_input_path(settings, copies)
        )
    yield _measure_speed(settings)
    yield _measure_traffic(settings)


def _measure_speed(settings: Settings) -> Table:
    note = (
        "Both start from one DataFrame of Parquet rows, on the same warm local Spark with a slot "
        "for each core, and bring every itemset to the driver as Arrow. MLlib caches its baskets, "
        "and takes the faster of one partition and one for each slot. Itemsets and counts agree by "
        "checksum. Times are in seconds."
    )
    table = Table("Spark", note)
    slot_count = len(os.sched_getaffinity(0))
    peers = [partial(_mine_with_mllib, partitions=partitions) for partitions in {1, slot_count}]
    with _open_spark_session(slot_count) as spark:
        for miner in (_mine_with_ppdm, _mine_with_ppdm, peers[0]):
            miner(spark.read.parquet(str(_get_input_path(settings, 1))), 1000)  # JVM warm-up
        for copies in COPY_COUNTS:
            arguments = (
                spark.read.parquet(str(_get_input_path(settings, copies))),
                RETAIL.min_count * copies,
            )
            peer_measurements = [
                _measure_miner("MLlib", partial(peer, *arguments)) for peer in peers
            ]
            measurement = _measure_miner("ppdm", partial(_mine_with_ppdm, *arguments))
            table.rows.append(
                build_comparison_row(_format_case(copies), measurement, peer_measurements, target=3)
            )
    return table


def _measure_miner(name: str, mine: Callable[[], pa.Table]) -> Measurement:
    seconds, itemsets = time_call(mine)
    return Measurement(name, seconds, compute_fingerprint(itemsets))


def _mine_with_ppdm(lines: DataFrame, min_count: int) -> pa.Table:
    return ppdm.itemsets(lines, min_count=min_count).toArrow()


def _mine_with_mllib(lines: DataFrame, min_count: int, partitions: int) -> pa.Table:
    baskets = lines.groupBy("basket").agg(functions.collect_set("item").alias("items"))
    # Spark would leave a cached table in 200 small partitions.
    slot_count = lines.sparkSession.sparkContext.defaultParallelism
    baskets = baskets.select("items").coalesce(slot_count).persist()
    # Subtract half a basket, because MLlib rounds up a floating-point product.
    miner = FPGrowth(minSupport=(min_count - 0.5) / baskets.count(), numPartitions=partitions)
    itemsets = miner.fit(baskets).freqItemsets.toDF("itemset", "count").toArrow()
    baskets.unpersist()
    return itemsets


def _measure_traffic(settings: Settings) -> Table:
    note = (
        "From Spark's event log, in MB: what tasks wrote to shuffles, which is the most that can "
        "pass between executors, and what they returned to the driver. Each executor is also sent "
        "the frequent items. Itemsets and counts agree by checksum with those mined without Spark."
    )
    table = Table("Spark traffic", note)
    for copies in COPY_COUNTS:
        file, min_count = _get_input_path(settings, copies), RETAIL.min_count * copies
        rows = pl.read_parquet(file)
        expected = compute_fingerprint(ppdm.itemsets(rows, min_count=min_count).to_arrow())
        for slot_count in SLOT_COUNTS:
            with TemporaryDirectory() as log_directory:
                with _open_spark_session(slot_count, log_directory) as spark:
                    itemsets = _mine_with_ppdm(spark.read.parquet(str(file)), min_count)
                require_equal(
                    f"itemsets in {slot_count} slots", compute_fingerprint(itemsets), expected
                )
                row = {"Case": _format_case(copies), "Lines": rows.height, "Slots": slot_count}
                table.rows.append(row | _read_traffic_megabytes(Path(log_directory)))
    return table


def _read_traffic_megabytes(log_directory: Path) -> dict[str, float]:
    (file,) = log_directory.glob("local-*")
    events = map(json.loads, file.read_text().splitlines())
    tasks = [event["Task Metrics"] for event in events if "Task Metrics" in event]
    shuffle_bytes = sum(task["Shuffle Write Metrics"]["Shuffle Bytes Written"] for task in tasks)
    result_bytes = sum(task["Result Size"] for task in tasks)
    return {"Shuffled": shuffle_bytes / 1e6, "To the driver": result_bytes / 1e6}


@contextmanager
def _open_spark_session(
    slot_count: int, log_directory: str | None = None
) -> Iterator[SparkSession]:
    """Open a session on loopback, with Spark's default tuning except for driver memory."""
    os.environ.update(PYSPARK_PYTHON=sys.executable, SPARK_LOCAL_IP="127.0.0.1")
    options = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.memory": "6g",
        "spark.ui.enabled": False,
        "spark.ui.showConsoleProgress": False,
        "spark.log.level": "ERROR",
        "spark.eventLog.enabled": log_directory is not None,
        "spark.eventLog.dir": log_directory or "",
        "spark.eventLog.compress": False,
        "spark.eventLog.rolling.enabled": False,
    }
    builder = SparkSession.builder.master(f"local[{slot_count}]").config(map=options)
    with warnings.catch_warnings(), builder.getOrCreate() as spark:
        warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")
        yield spark


def _get_input_path(settings: Settings, copies: int) -> Path:
    return settings.scratch_directory / f"retail-{copies}.parquet"


def _format_case(copies: int) -> str:
    return str(RETAIL if copies == 1 else Case(f"retail times {copies}", RETAIL.min_count * copies))
