"""Mining on Spark's executors, which need this package installed.

The driver ranks the frequent items and splits the ranks into partitions. Executors distribute the
baskets to those partitions and run the kernel on each. The driver receives only the items and the
compressed itemsets.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
from pyspark.sql import DataFrame, functions, types

from ppdm_duck.counting.threshold import Threshold
from ppdm_duck.errors import TooLargeError
from ppdm_duck.kernels import mining
from ppdm_duck.kernels.list_columns import view_as_ragged_array
from ppdm_duck.kernels.mining.partitions import distribute_baskets, mine_partition, partition_ranks
from ppdm_duck.kernels.ragged import Int32Array, Int64Array, RaggedArray, compute_offsets
from ppdm_duck.mining.frequent_itemsets import FrequentItemsets
from ppdm_duck.mining.miner import translate_limit_errors

MAX_BASKET_COUNT = 2**31 - 1  # the kernel counts in 32 bits
_PARTITIONS_PER_SLOT = 2
_LINES_PER_PARTITION = 2**22  # of its own items; a larger table gets more tasks
_MAX_SLOT_COUNT = 2**14

# Arrays are sent as bytes, which Spark shuffles without deserializing each number.
_BASKETS_SCHEMA = "partition_id int, lengths binary, ranks binary"
_ITEMSETS_SCHEMA = "partition_id int, encoded binary, counts_by_length array<long>"


def mine_on_executors(
    lines: DataFrame, threshold: Threshold, max_len: int | None, limit: int
) -> FrequentItemsets:
    """Return the frequent itemsets of `lines`, or raise `TooLargeError` above `limit` itemsets.

    `lines` has the columns `basket` and `item`. It is read three times, and must not change.
    """
    lines = _drop_collations(lines)
    basket_count, slot_count = _count_baskets_and_slots(lines)
    min_count = min(threshold.compute_min_count(basket_count), basket_count + 1)
    with translate_limit_errors():
        ranked_items = _rank_items(lines, min_count, limit)
        items = pl.Series(ranked_items["item"])
        counts = ranked_items["count"].to_numpy()
        item_ids = items.arg_sort().arg_sort().to_numpy().astype(np.int32)
        partition_count = max(
            _PARTITIONS_PER_SLOT * slot_count, int(counts.sum()) // _LINES_PER_PARTITION
        )
        job = _MiningJob(
            partition_ranks(counts, partition_count), item_ids, min_count, max_len, limit
        )
        compressed = (
            _mine_partitions(_encode_baskets(lines, ranked_items), job) if len(items) else []
        )
    itemsets = mining.expand_itemsets(compressed, np.arange(len(items), dtype=np.int32), 1, max_len)
    return FrequentItemsets(itemsets, items.sort(), basket_count)


def _drop_collations(lines: DataFrame) -> DataFrame:
    """Cast text columns to the binary collation, so that different texts never count as one."""
    return lines.select(
        *(
            lines[name].cast(types.StringType()).alias(name)
            if isinstance(lines.schema[name].dataType, types.StringType)
            else lines[name]
            for name in ("basket", "item")
        )
    )


def _count_baskets_and_slots(lines: DataFrame) -> tuple[int, int]:
    """Return the number of baskets, and the number of tasks that Spark can run at once."""
    # Spark splits a range into one partition per task slot.
    partition_ids = lines.sparkSession.range(_MAX_SLOT_COUNT).select(functions.spark_partition_id())
    slot_count = partition_ids.tail(1)[0][0] + 1
    basket_count = lines.select("basket").distinct().count()
    if basket_count > MAX_BASKET_COUNT:
        raise TooLargeError(
            f"data has {basket_count:,} baskets; the limit is {MAX_BASKET_COUNT:,}. Mine a part of "
            "the table, such as one year."
        )
    return basket_count, slot_count


def _rank_items(lines: DataFrame, min_count: int, limit: int) -> pa.Table:
    """Return each `item` that may be frequent, by descending `count`.

    Counting lines needs no shuffle of the table. Duplicate lines admit extra items, which the
    kernel drops, so the lines are deduplicated only if the items would otherwise exceed `limit`.
    """
    non_null_lines = lines.where(lines["item"].isNotNull())
    for counted_lines in (non_null_lines, non_null_lines.distinct()):
        counts = counted_lines.groupBy("item").count()
        items = counts.where(counts["count"] >= min_count).limit(limit + 1).toArrow()
        if len(items) <= limit:
            return items.sort_by([("count", "descending"), ("item", "ascending")])
    raise mining.ResultLimitError


def _encode_baskets(lines: DataFrame, ranked_items: pa.Table) -> DataFrame:
    """Return the list of item `ranks` of each basket that has a ranked item."""
    ranks = pa.table(
        {"item": ranked_items["item"], "rank": np.arange(len(ranked_items), dtype=np.int32)}
    )
    schema = types.StructType([lines.schema["item"]]).add("rank", "integer")
    dictionary = functions.broadcast(lines.sparkSession.createDataFrame(ranks, schema))
    baskets = lines.join(dictionary, "item").groupBy("basket")
    return baskets.agg(functions.collect_list("rank").alias("ranks")).select("ranks")


@dataclass(frozen=True)
class _MiningJob:
    """The parameters that every executor receives, and the two functions that it runs."""

    rank_bounds: Int64Array
    item_ids: Int32Array  # by rank: the item's index in sorted order
    min_count: int
    max_len: int | None
    limit: int

    def distribute_batches(self, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        """Split baskets by partition. Each row is a whole basket, so batches are independent."""
        for batch in batches:
            for partition_id, baskets in distribute_baskets(
                view_as_ragged_array(pl.Series(batch["ranks"])), self.rank_bounds
            ):
                lengths = np.diff(baskets.offsets).astype(np.int32)
                row = _create_row(
                    partition_id, lengths=lengths.tobytes(), ranks=baskets.values.tobytes()
                )
                yield from row.to_batches()

    def mine_rows(self, partition_rows: pa.Table) -> pa.Table:
        """Mine one partition. Above `limit`, return only a count that exceeds it."""
        partition_id = partition_rows["partition_id"][0].as_py()
        lengths, ranks = (
            _decode_integers(partition_rows[name].to_pylist()) for name in ("lengths", "ranks")
        )
        baskets = RaggedArray(compute_offsets(lengths), ranks)
        first_rank = self.rank_bounds[partition_id]
        options = self.min_count, self.max_len, self.limit
        try:
            encoded, counts_by_length = mine_partition(baskets, first_rank, self.item_ids, *options)
        except mining.ResultLimitError:
            encoded, counts_by_length = np.empty(0, np.int32), np.array([self.limit + 1])
        return _create_row(
            partition_id, encoded=encoded.tobytes(), counts_by_length=counts_by_length.tolist()
        )


def _mine_partitions(baskets: DataFrame, job: _MiningJob) -> list[mining.CompressedItemsets]:
    """Mine all partitions. Results stay on the executors until their total is checked."""
    distributed = baskets.mapInArrow(job.distribute_batches, _BASKETS_SCHEMA)
    # By default Spark coalesces partitions that are small in bytes, however slow they are to mine.
    partitions = distributed.repartitionById(len(job.rank_bounds) - 1, "partition_id").groupBy(
        "partition_id"
    )
    # The lambda is needed: Spark counts a method's `self` as a second parameter.
    results = partitions.applyInArrow(lambda rows: job.mine_rows(rows), _ITEMSETS_SCHEMA).persist()
    try:
        count_rows = results.select("counts_by_length").collect()
        if sum(sum(row.counts_by_length) for row in count_rows) > job.limit:
            raise mining.ResultLimitError
        rows = sorted(results.collect())
    finally:
        results.unpersist(blocking=True)
    return [
        mining.CompressedItemsets(
            _decode_integers([row.encoded]).copy(), np.array(row.counts_by_length)
        )
        for row in rows
    ]


def _create_row(partition_id: int, **values: Any) -> pa.Table:
    return pa.Table.from_pylist([{"partition_id": np.int32(partition_id), **values}])


def _decode_integers(chunks: list[Any]) -> Int32Array:
    return np.frombuffer(b"".join(chunks), np.int32)
