"""Column types that conversion could lose or mismatch."""

from decimal import Decimal
from uuid import UUID

import duckdb
import pandas as pd
import polars as pl
import pytest

import ppdm_duck as ppdm
from tests.helpers.naive import count_support, create_rows, group_into_sets

SECRETS = [["a", "b"]]
ROWS = create_rows("abc*10")
NUMBERS = create_rows([[1, 2, 30]] * 10)


@pytest.mark.parametrize("dtype", [pl.Int64, pl.Float64, pl.Decimal(6, 2)])
@pytest.mark.parametrize("pattern", [[1, 30], [1.0, 30.0], [Decimal("1.0"), Decimal("30.0")]])
def test_numeric_patterns_match_items_of_any_numeric_type(dtype, pattern):
    rows = NUMBERS.cast({"item": dtype})
    assert ppdm.support(rows, [pattern, [pattern[0] * 3]])["count"].to_list() == [10, 0]
    lists, items = rows.group_by("basket").agg("item"), pl.col("item").ppdm
    assert lists.select(one=items.support(pattern), all=items.degree([pattern]).sum()).row(0) == (
        1,
        10,
    )
    assert ppdm.hide(rows, [pattern], min_count=5, margin=0).edits.height == 6


def test_fraction_or_zero_padded_text_does_not_match_integer_item():
    assert ppdm.support(NUMBERS, [[1.4]])["count"].item() == 0
    assert ppdm.support(NUMBERS, [["01"], ["1"]])["count"].to_list() == [0, 10]


@pytest.mark.parametrize(
    "converted_item", [pl.col("item").cast(pl.Float64), pl.lit("item ") + pl.col("item")]
)
def test_audit_rejects_release_with_reformatted_items(surface, converted_item):
    original = NUMBERS.cast({"item": pl.String})
    with pytest.raises(ppdm.PpdmError, match="spells its items otherwise"):
        surface(
            "audit", original, original.with_columns(item=converted_item), [["1", "2"]], min_count=5
        )


def test_object_column_is_rejected():
    ids = pl.Series([UUID(int=number) for number in ROWS["basket"]], dtype=pl.Object)
    with pytest.raises(ppdm.DataError, match="Python objects"):
        ppdm.hide(ROWS.with_columns(basket=ids), SECRETS, min_count=5)


def test_pandas_keeps_large_nullable_integers_and_ordered_categories():
    frame = ROWS.to_pandas().set_axis([0, 1], axis=1)
    frame["big"] = pd.array([None, None, 2**60 + 1] * 10, dtype="Int64")
    frame["size"] = pd.Categorical([2, 1, 2] * 10, categories=[2, 1], ordered=True)
    released = ppdm.hide(frame, SECRETS, basket=0, item=1, min_count=5, keep=["big", "size"]).data
    assert released.dtypes.equals(frame.dtypes)
    assert released["big"].max() == 2**60 + 1


def test_pandas_uuids_and_frozen_sets_are_converted():
    frame = ROWS.to_pandas()
    frame["basket"] = [UUID(int=number) for number in frame["basket"]]
    secrets = pd.DataFrame({"itemset": [frozenset("ab")]})
    assert ppdm.hide(frame, secrets, min_count=5).data["basket"][0] == str(UUID(int=0))


def test_parquet_with_uuid_and_interval_columns_is_read(run):
    rows = duckdb.from_arrow(ROWS.to_arrow())
    rows.project("md5(basket::varchar)::uuid as basket, item, interval 1 day as took").to_parquet(
        "a.parquet"
    )
    options = ["--secret=a,b", "--min-count=5", "--margin=0", "--keep=took", "--out=b.csv"]
    assert run("hide", "a.parquet", *options)[0] == 0
    released = pl.read_csv("b.csv")
    assert (count_support(group_into_sets(released), "ab"), len(released["basket"][0])) == (4, 36)


def test_sql_command_writes_duplicate_names_and_intervals(run):
    assert run("sql", "select 1 as a, interval 1 day as a", "--out=a.csv")[0] == 0
    assert pl.read_csv("a.csv").rows() == [(1, "1 day")]
