"""Mining on Spark's executors, against brute force."""

from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

from ppdm_duck import TooLargeError
from ppdm_duck.backends.spark_mining import mine_on_executors
from ppdm_duck.counting.threshold import Threshold
from ppdm_duck.mining.frequent_itemsets import answer_query
from ppdm_duck.mining.queries import ItemsetQuery
from tests.helpers import naive

pytestmark = pytest.mark.server


@pytest.fixture
def create_lines(spark):
    def create_frame(baskets, item_type="string"):
        baskets = naive.parse_baskets(baskets) if isinstance(baskets, str) else baskets
        rows = [(basket_id, item) for basket_id, basket in enumerate(baskets) for item in basket]
        return spark.createDataFrame(rows, f"basket long, item {item_type}")

    return create_frame


def mine_itemset_counts(lines, max_len=None, limit=10**6, **threshold):
    frequent = mine_on_executors(lines, Threshold(**threshold), max_len, limit)
    return naive.read_itemset_counts(answer_query(frequent, ItemsetQuery(min_count=1)))


def test_baskets_may_be_scattered_over_partitions_and_batches(create_lines):
    baskets = [
        [0, *rest] for rest in naive.create_random_baskets(0, basket_count=400, items=range(90))
    ]
    lines = create_lines(baskets, "int").repartition(5)
    setting = "spark.sql.execution.arrow.maxRecordsPerBatch"
    lines.sparkSession.conf.set(setting, 50)
    try:
        assert mine_itemset_counts(lines, min_count=2) == naive.mine_itemsets(baskets, 2)
    finally:
        lines.sparkSession.conf.unset(setting)


def test_mining_respects_max_len_and_min_support(create_lines):
    baskets = naive.create_random_baskets(1)
    expected = naive.mine_itemsets(baskets, naive.compute_min_count(0.05, baskets), 2)
    assert mine_itemset_counts(create_lines(baskets), max_len=2, min_support=0.05) == expected


@pytest.mark.parametrize(
    ("item_type", "items"),
    [
        ("string collate utf8_lcase", ["B", "b", "牛奶"]),
        ("binary", [b"", b"\x00", b"\xff"]),
        ("decimal(5, 2)", [Decimal("-1.5"), Decimal("2"), Decimal("10")]),
        ("date", [date(1999, 1, day) for day in (1, 2, 3)]),
        ("timestamp", [datetime(2020, 1, 1, hour, tzinfo=UTC) for hour in (1, 2, 3)]),
    ],
)
def test_items_keep_their_type_and_order(create_lines, item_type, items):
    baskets = [items, items[1:], items[2:]]
    assert mine_itemset_counts(
        create_lines(baskets, item_type), min_count=1
    ) == naive.mine_itemsets(baskets, 1)


def test_null_item_is_ignored_but_its_basket_is_counted(create_lines):
    lines = create_lines([["a", None], ["a", "b", "b"], [None], [None]])
    frequent = mine_on_executors(lines, Threshold(min_support=0.5), None, 10)
    assert answer_query(frequent, ItemsetQuery(min_count=1)).rows() == [(["a"], 2, 0.5)]


@pytest.mark.parametrize("baskets", ["", "a b"])
def test_result_is_empty_without_frequent_items(create_lines, baskets):
    assert mine_itemset_counts(create_lines(baskets), min_count=10**30) == {}


def test_limit_applies_to_the_total_and_leaves_nothing_cached(create_lines):
    lines = create_lines("abc*2")
    assert len(mine_itemset_counts(lines, limit=7, min_count=2)) == 7
    for oversized_lines, limit in [
        (lines, 6),
        (lines, 2),
        (create_lines([range(40)] * 2, "int"), 10**6),
    ]:
        with pytest.raises(TooLargeError, match="max_len"):
            mine_itemset_counts(oversized_lines, limit=limit, min_count=2)
    assert not lines.sparkSession.sparkContext._jsc.getPersistentRDDs()


def test_duplicate_lines_do_not_exceed_the_limit(create_lines):
    assert mine_itemset_counts(create_lines("aabbcc a"), limit=1, min_count=2) == {("a",): 2}
