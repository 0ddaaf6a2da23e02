"""LazyFrames stay lazy, and their results do not depend on Polars' optimizations."""

import polars as pl

import ppdm_duck as ppdm
from tests.helpers.naive import create_rows

ROWS = create_rows("ab*5 c")


def test_source_runs_once_and_only_on_collect():
    runs = []
    lazy = ROWS.lazy().map_batches(lambda rows: runs.append(1) or rows, schema=ROWS.schema)
    released = lazy.ppdm.hide([["a", "b"]], min_count=3)
    rules = lazy.ppdm.rules(min_count=1, min_confidence=1)
    assert (released.collect_schema(), "lift" in rules.collect_schema(), runs) == (
        ROWS.schema,
        True,
        [],
    )
    assert (released.collect().height, runs) == (8, [1])


def test_later_filter_is_not_pushed_through_hide():
    eager = ROWS.ppdm.hide([["a", "b"]], min_count=3)
    lazy = ROWS.lazy().ppdm.hide([["a", "b"]], min_count=3)
    for engine in ("in-memory", "streaming"):
        part = lazy.filter(pl.col("basket") < 2).select("item").collect(engine=engine)
        assert part.equals(eager.filter(pl.col("basket") < 2).select("item"))


def test_hide_runs_inside_polars_callback():
    def hide_batch(rows):
        return ppdm.hide(rows, [["a", "b"]], min_count=2, margin=0).data

    released = create_rows("abc*3").lazy().map_batches(hide_batch).collect()
    assert ppdm.support(released, [["a", "b"]])["count"].item() == 1
