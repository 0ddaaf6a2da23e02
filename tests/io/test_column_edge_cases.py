"""Column types that DuckDB lacks, and column names that a library or this package interprets."""

import polars as pl
import pytest

import ppdm_duck as ppdm
from tests.helpers import naive

BASKETS = [set("abc")] * 12
ROWS = naive.create_rows(BASKETS)
HIDE_OPTIONS = {"min_count": 5, "margin": 0, "method": "swa"}
DTYPES = [pl.Duration("ms"), pl.Duration("ns"), pl.Datetime("ns", "Asia/Tokyo"), pl.Float16]
DTYPES += [pl.Int128, pl.UInt128]


def convert_to_dtype(dtype, numbers):
    """Return whole microseconds for nanosecond Durations, and the smallest unit for the rest."""
    return (numbers * (1000 if dtype == pl.Duration("ns") else 1)).cast(dtype)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_basket_and_period_keep_their_values(dtype):
    ids = convert_to_dtype(dtype, pl.col("basket"))
    rows = ROWS.with_columns(ids, shift=(pl.col("basket") % 2).cast(dtype))
    release = ppdm.hide(rows, [["a", "b"]], **HIDE_OPTIONS, keep=["shift"], period="shift")
    assert release.data.schema == rows.schema
    assert release.data["basket"].n_unique() == 12
    assert 0 < naive.count_support(naive.group_into_sets(release.data), "ab") < 5
    assert set(release.edits["basket"].cast(dtype)) <= set(rows["basket"])


@pytest.mark.parametrize("dtype", DTYPES[:3], ids=str)
@pytest.mark.parametrize("interface", ["in_python", "in_lazy", "in_cli"])
def test_by_keeps_its_values_and_type(request, interface, dtype):
    rows = ROWS.with_columns(shift=(pl.col("basket") % 2).cast(dtype))
    itemsets = request.getfixturevalue(interface)(
        "itemsets", rows, by="shift", min_len=3, min_count=1
    )
    expected = rows.select(pl.col("shift").unique().sort(), count=pl.lit(6, pl.Int64))
    assert itemsets.select("shift", "count").schema == expected.schema
    assert itemsets.select("shift", "count").equals(expected)


@pytest.mark.parametrize("interface", ["in_python", "in_cli"])
def test_duration_items_are_hidden(request, interface):
    rows = naive.create_rows([[1, 2, 90_000_000]] * 12).cast({"item": pl.Duration("ms")})
    secrets = pl.DataFrame({"itemset": [[1, 90_000_000]]}).cast(pl.List(pl.Duration("ms")))
    released = request.getfixturevalue(interface)("hide", rows, secrets, **HIDE_OPTIONS)
    assert released.schema == rows.schema
    assert (
        naive.count_support(
            naive.group_into_sets(released.cast({"item": pl.Int64})), [1, 90_000_000]
        )
        == 4
    )


def test_ids_under_a_microsecond_apart_are_not_merged():
    rows = ROWS.cast({"basket": pl.Duration("ns")})
    assert ppdm.itemsets(rows, min_count=1)["count"].min() == 12
    with pytest.raises(ppdm.DataError, match=r'"basket" .* fraction of a microsecond'):
        ppdm.support(rows, [["a"]])


def test_durations_are_written_to_csv(run):
    ROWS.with_columns(wait=pl.duration(seconds=90)).write_parquet("orders.parquet")
    assert run("itemsets", "orders.parquet", "--by=wait", "--top-k=1", "--out=itemsets.csv")[0] == 0
    assert pl.read_csv("itemsets.csv")["wait"].to_list() == ["PT1M30S"]


@pytest.mark.parametrize("name", ["ppdm_is_new", "ppdm_position", "PPDM_items", "ppdm_cells"])
@pytest.mark.parametrize("layout", ["rows", "onehot", "table"])
def test_reserved_name_is_rejected(surface, layout, name):
    if layout == "rows":
        rows, options = ROWS, {"keep": [name]}
    else:
        rows, options = pl.DataFrame({"basket": range(9), "a": 1}), {"layout": layout}
    secret = ["a=1" if layout == "table" else "a"]
    with pytest.raises(ppdm.PpdmError, match="reserved"):
        surface(
            "hide", rows.with_columns(pl.lit(1).alias(name)), [secret], **HIDE_OPTIONS, **options
        )


def test_column_named_like_a_row_alias_does_not_disable_the_blocked_check(in_sql):
    rows = ROWS.with_columns(ppdm_row=1, ppdm_unknown=pl.lit("d"))
    with pytest.raises(ppdm.DataError, match=r"blocked|reserved"):
        in_sql("itemsets", rows, min_count=1)


@pytest.mark.parametrize(("name", "message"), [("^a$", "regex"), ("", "empty name")])
def test_unusable_name_is_rejected(name, message):
    with pytest.raises(ppdm.DataError, match=message):
        ppdm.itemsets(pl.DataFrame({"b": [1], name: [1]}), layout="onehot", min_count=1)


@pytest.mark.parametrize("layout", ["rows", "onehot", "table"])
def test_column_named_asterisk_survives_a_csv_release(run, layout):
    flags = pl.DataFrame({"basket": range(9), "a": 1, "b": 1, "*": 1})
    rows = ROWS.with_columns(pl.lit(1).alias("*")) if layout == "rows" else flags
    rows.write_csv("orders.csv")
    options = [f"--layout={layout}", "--min-count=5", "--out=shared.csv"]
    options += ["--keep=*"] * (layout == "rows")
    secret = "a=1,b=1" if layout == "table" else "a,b"
    assert run("hide", "orders.csv", f"--secret={secret}", *options)[0] == 0
    released = pl.read_csv("shared.csv")
    assert released.columns == rows.columns
    assert set(released.get_column("*")) == {1}
