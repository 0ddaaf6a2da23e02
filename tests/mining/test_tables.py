"""Ordinary tables as baskets, against brute force."""

import json
import random
from datetime import date

import duckdb
import polars as pl
import pytest

import ppdm_duck as ppdm
from tests.helpers import naive
from tests.helpers.naive import read_itemset_counts

rng = random.Random(0)
PEOPLE = pl.DataFrame(
    {
        "id": range(90),
        "age": rng.choices([18, 29, 30, 49, 50, 77, None], k=90),
        "job": rng.choices(["cook", "a nurse at the hospital", "it's", None], k=90),
        "owns": rng.choices([True, False], k=90),
        "rooms": rng.choices([1.0, 2.5, float("nan")], k=90),
        "since": rng.choices([date(2020, 1, 1), date(2021, 1, 1)], k=90),
    }
)
BINS = {"age": [30, 50]}
SECRET = ["age=30..50", "owns=true"]


def convert_to_baskets(table):
    def format_value(name, cell):
        if name == "age":
            return "..30" if cell < 30 else "30..50" if cell < 50 else "50.."
        return str(cell).lower().removesuffix(".0")

    return [
        {
            f"{name}={format_value(name, cell)}"
            for name, cell in row.items()
            if cell not in (None, "")
        }
        - {"rooms=nan"}
        for row in table.drop("id", strict=False).to_dicts()
    ]


@pytest.fixture
def options(request):
    is_cli = request.node.callspec.params["surface"] == "cli"
    return {"layout": "table", "basket": "id", "bins": "age=30,50" if is_cli else BINS}


def test_each_value_or_bin_is_an_item(surface, options):
    actual = surface("itemsets", PEOPLE, **options, min_count=4)
    assert read_itemset_counts(actual) == naive.mine_itemsets(convert_to_baskets(PEOPLE), 4)


def test_hide_only_sets_cells_to_null(surface, options):
    released = surface("hide", PEOPLE, [SECRET], **options, min_count=4)
    assert (released.schema, released.height) == (PEOPLE.schema, PEOPLE.height)
    assert released.drop("age", "owns").equals(PEOPLE.drop("age", "owns"))
    assert released.update(PEOPLE).equals(PEOPLE.update(released))
    count = naive.count_support(convert_to_baskets(released), SECRET)
    assert 0 < count < 4 <= naive.count_support(convert_to_baskets(PEOPLE), SECRET)
    audit_rows = surface("audit", PEOPLE, released, [SECRET], **options, min_count=4)
    assert audit_rows["count_after"].to_list() == [count]


def test_only_mined_and_kept_columns_are_released(surface, options):
    column_options = {"item": ["age", "owns"], "keep": ["since"], "min_count": 4}
    released = surface("hide", PEOPLE, [SECRET], **options, **column_options)
    assert sorted(released.columns) == ["age", "id", "owns", "since"]


def test_a_csv_file_and_pandas_give_the_same_items(tmp_path):
    PEOPLE.write_csv(tmp_path / "people.csv")
    options = {"layout": "table", "basket": "id", "bins": BINS, "min_count": 4}
    expected = naive.mine_itemsets(convert_to_baskets(PEOPLE), 4)
    assert read_itemset_counts(ppdm.itemsets(tmp_path / "people.csv", **options)) == expected
    released = ppdm.hide(PEOPLE.drop("since").to_pandas(), [SECRET], **options).data
    assert naive.count_support(convert_to_baskets(pl.from_pandas(released)), SECRET) < 4


def test_value_is_not_mistaken_for_header(tmp_path):
    (tmp_path / "goods.csv").write_text("kind,colour\nbag,red\nbasket,red\n")
    assert ppdm.support(tmp_path / "goods.csv", [["colour=red"]], layout="table")["count"][0] == 2


@pytest.mark.parametrize(("text", "dtype"), [("2.50", float), ("007", int)])
def test_audit_rejects_reformatted_numbers(text, dtype):
    original = pl.DataFrame({"pay": [text] * 9, "job": ["cook"] * 9})
    released = original.head(2).cast({"pay": dtype})
    with pytest.raises(ppdm.DataError, match="spells an item of a secret"):
        ppdm.audit(original, released, [[f"pay={text}"]], layout="table", min_count=2)


def test_suppressed_value_is_absent_from_types_and_buffers():
    table = pl.DataFrame(
        {
            "text": ["a long and private diagnosis", "well"] * 3,
            "number": [0x1122334455667788, 1] * 3,
            "enum": pl.Series(
                ["confidential", "open"] * 3, dtype=pl.Enum(["confidential", "open"])
            ),
        }
    )
    secrets = [[f"{column.name}={column[0]}"] for column in table]
    released = ppdm.hide(table, secrets, layout="table", min_count=1, method="iga").data
    assert released.rows() == [(None, None, None), ("well", 1, "open")] * 3
    written = released.write_ipc(None).getvalue()
    for trace in (b"private", b"confidential", table["number"][0].to_bytes(8, "little")):
        assert trace not in written


def test_values_may_have_a_taxonomy_and_the_report_rechecks_both(tmp_path):
    links = pl.DataFrame({"item": ["age=..30", "age=30..50"], "parent": ["young"] * 2})
    options = {"layout": "table", "basket": "id", "bins": BINS, "taxonomy": links, "min_count": 4}
    release = ppdm.hide(PEOPLE, [["young", "rooms=1"]], **options)
    ppdm.write_report(release.audit, tmp_path / "report.json")
    query = json.loads((tmp_path / "report.json").read_text())["recheck_sql"]
    contains_secret = (pl.col("age") < 50) & (pl.col("rooms") == 1)
    assert release.data.filter(contains_secret).height < 4
    for table, counts in [(release.data, []), (PEOPLE, [PEOPLE.filter(contains_secret).height])]:
        with duckdb.connect() as plain_connection:
            plain_connection.register("released", table.to_arrow())
            assert plain_connection.sql(query).pl()["count"].to_list() == counts


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bins": {"age": [50, 30]}}, "rising numbers"),
        ({"bins": {"age": 3}}, "rising numbers"),
        ({"bins": {"height": [1]}}, "not a column that is mined"),
        ({"bins": {"job": [1]}}, "more than numbers"),
        ({"bins": BINS, "layout": "onehot"}, "requires layout='table'"),
    ],
)
def test_invalid_bins_are_rejected(in_python, in_sql, options, message):
    for call in (in_python, in_sql):
        with pytest.raises(ppdm.PpdmError, match=message):
            call("itemsets", PEOPLE, **{"layout": "table", "basket": "id", **options}, min_count=9)


@pytest.mark.parametrize("options", [{"cost": "rooms"}, {"item": ["age", "job"], "by": "job"}])
def test_table_layout_rejects_unsupported_options(options):
    with pytest.raises(ppdm.OptionError, match="blank"):
        ppdm.hide(PEOPLE, [["job=cook"]], layout="table", min_count=2, **options)


@pytest.mark.parametrize("line", ['layout = "table"', 'taxonomy = "links.csv"'])
def test_policy_rejects_table_layout_and_taxonomy(tmp_path, line):
    (tmp_path / "job.toml").write_text(
        f'version = 1\nsource = "a.csv"\noutput = "b.csv"\nmin_count = 2\n{line}'
    )
    with pytest.raises(ppdm.OptionError, match="cannot take a taxonomy"):
        ppdm.release(tmp_path / "job.toml")
