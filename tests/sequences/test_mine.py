"""Sequential pattern mining, verified by brute force and through each interface."""

from datetime import date
from random import Random

import duckdb
import polars as pl
import pytest

import ppdm_duck as ppdm
from ppdm_duck.sequences import mine, mining, write_spmf
from tests.sequences.reference import (
    build_events,
    generate_sequences,
    get_pattern_counts,
    mine_by_brute_force,
    parse_events,
)

A_THEN_B = (("a",), ("b",))


@pytest.fixture(params=["python", "sql", "cli"])
def run_mine(request, in_sql, run):
    def mine_with_cli(events, **options):
        events.write_parquet("events.parquet")
        flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
        status, _, error = run("sequences", "mine", "events.parquet", *flags, "--out=out.parquet")
        if status:
            raise ppdm.PpdmError(error)
        return pl.read_parquet("out.parquet")

    def mine_with_macro(events, **options):
        return in_sql("sequences", events, **options)

    return {"python": mine, "sql": mine_with_macro, "cli": mine_with_cli}[request.param]


@pytest.mark.parametrize("seed", range(30))
def test_mine_matches_brute_force(seed):
    rng = Random(seed)
    sequences = generate_sequences(rng, rng.randint(1, 25))
    min_count, max_len = rng.randint(1, 4), rng.choice([None, None, 1, 3])
    events = build_events(sequences)
    patterns = mine(events, min_count=min_count, max_len=max_len)
    expected = mine_by_brute_force(sequences, min_count).items()
    assert get_pattern_counts(patterns) == {
        p: n for p, n in expected if sum(map(len, p)) <= (max_len or 99)
    }
    shuffled = events.sample(fraction=1, shuffle=True, seed=seed)
    assert mine(shuffled, min_count=min_count, max_len=max_len).equals(patterns)


def test_mine_reproduces_example_of_pei_et_al(run_mine):
    events = parse_events("a-abc-ac-d-cf ad-c-bc-ae ef-ab-df-c-b e-g-af-c-b-c")
    patterns = get_pattern_counts(
        run_mine(events.rename({"order": "At"}), order="at", min_support=0.5)
    )
    assert len(patterns) == 53
    assert patterns[("a",), ("b", "c"), ("a",)] == patterns[("e",), ("f",), ("c",), ("b",)] == 2


def test_threshold_is_exact_and_counts_empty_sequences(run_mine):
    events = parse_events("a-b*7 c*18").with_columns(pl.col("item").replace("c", None))
    patterns = run_mine(events, min_support=0.28)
    assert get_pattern_counts(patterns) == {(("a",),): 7, (("b",),): 7, A_THEN_B: 7}
    assert patterns["support"].to_list() == [0.28] * 3


@pytest.mark.parametrize("events", ["", "a b"])
def test_empty_result_keeps_its_schema(run_mine, events):
    patterns = run_mine(parse_events(events), min_support=0.9)
    types = [pl.List(pl.List(pl.String)), pl.Int64, pl.Float64]
    assert (patterns.height, patterns.dtypes) == (0, types)


@pytest.mark.parametrize(
    "orders",
    [
        ["9", "10"],
        ["9.5", "1700000000.25"],
        ["2024-01-31", "2024-01-31 09:30:00"],
        ["2024-01-31T10:00:00+02:00", "2024-01-31T09:00:00Z"],
        [date(2023, 12, 1), date(2024, 1, 1)],
    ],
)
def test_order_column_sorts_by_parsed_value(run_mine, orders):
    events = parse_events("a-b").with_columns(order=pl.Series(orders))
    assert A_THEN_B in get_pattern_counts(run_mine(events.reverse(), min_count=1))


@pytest.mark.parametrize(
    ("invalid_columns", "message"),
    [
        ({"order": pl.Series(["1/2/2024", "2/1/2024"])}, "must be all numbers"),
        ({"order": pl.Series([1, None])}, '"order" is null in 1 row'),
        ({"order": pl.Series([1, float("nan")], dtype=pl.Float64)}, '"order" is null in 1 row'),
        ({"sequence": pl.Series([1, None])}, '"sequence" is null in 1 row'),
        ({"item": pl.Series([["a"], ["b"]])}, "one row per item"),
    ],
)
def test_mine_rejects_invalid_events(run_mine, invalid_columns, message):
    with pytest.raises(ppdm.PpdmError, match=message):
        run_mine(parse_events("a-b").with_columns(**invalid_columns), min_count=1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "min_support or min_count is required"),
        ({"min_count": 1, "order": "time"}, 'no column "time".*sequence, order and item'),
        ({"min_count": 1, "order": "item"}, "must name different columns"),
    ],
)
def test_mine_rejects_invalid_options(run_mine, options, message):
    with pytest.raises(ppdm.PpdmError, match=message):
        run_mine(parse_events("a-b"), **options)


def test_result_type_matches_input_type():
    events = parse_events("a-b*2")
    for table in (events.lazy(), events.to_pandas(), events.to_arrow(), duckdb.sql("from events")):
        assert type(mine(table, min_count=2)) is type(table)


def test_mine_accepts_composite_sequence_id():
    events = parse_events("a-b*2").with_columns(shop=pl.Series([1, 1, 1, 2]))
    assert (
        get_pattern_counts(mine(events, sequence=["shop", "sequence"], min_count=1))[A_THEN_B] == 1
    )


def test_mine_raises_too_large_error_above_pattern_limit(monkeypatch):
    monkeypatch.setattr(mining, "MAX_PATTERN_COUNT", 10_000)
    with pytest.raises(ppdm.TooLargeError, match="max_len"):
        mine(build_events([[[str(item)] for item in range(40)]] * 2), min_count=2)


def test_spmf_file_round_trips(tmp_path):
    source, copy = tmp_path / "in.txt", tmp_path / "out.spmf"
    source.write_bytes(
        b"\xef\xbb\xbf@ITEM=1=tea\r\n10 2 -1 3 -1 -2\r\n\r\n-2\r\n# note\r2 -1  3 -2"
    )
    patterns = mine(source, min_count=2)
    assert get_pattern_counts(patterns) == {((2,),): 2, ((3,),): 2, ((2,), (3,)): 2}
    assert patterns["support"][0] == 2 / 3
    write_spmf(source, copy)
    assert copy.read_text() == "2 10 -1 3 -1 -2\n-2\n2 -1 3 -1 -2\n"


def test_spmf_rejects_malformed_lines_overwriting_input_and_text_items(tmp_path):
    (file := tmp_path / "in.txt").write_text("1 -1 -2\n1 -1 2 -1\n")
    with pytest.raises(ppdm.DataError, match="Line 2"):
        mine(file, min_count=1)
    with pytest.raises(ppdm.OptionError, match="also an input"):
        write_spmf(file, file)
    with pytest.raises(ppdm.DataError, match="non-negative integers"):
        write_spmf(parse_events("a"), tmp_path / "out.spmf")
