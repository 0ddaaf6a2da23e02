"""Files as the table arguments of macros."""

from pathlib import Path

import duckdb
import polars as pl
import pytest

from tests.helpers import naive

BASKETS = [{"milk", "bread"}, {"milk"}]
DECOY = naive.create_rows([["decoy"]]).with_columns(parent=pl.lit("decoys"))


@pytest.fixture(autouse=True)
def use_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def mine_file(connection, name, arguments=""):
    query = f"from ppdm_itemsets('{name}', min_count := 1{arguments})"
    return naive.read_itemset_counts(connection.sql(query).pl())


@pytest.mark.parametrize("variable", [DECOY, pytest], ids=["frame", "module"])
@pytest.mark.parametrize("extension", ["csv", "parquet", "ndjson"])
def test_file_is_read_despite_a_variable_named_like_its_extension(connection, extension, variable):
    csv = parquet = ndjson = variable  # noqa: F841
    getattr(naive.create_rows(BASKETS), f"write_{extension}")(f"orders.{extension}")
    taxonomy = pl.DataFrame({"item": ["milk"], "parent": ["dairy"]})
    getattr(taxonomy, f"write_{extension}")(f"aisles.{extension}")
    pl.DataFrame({"itemset": [["dairy", "bread"]]}).write_parquet("patterns.parquet")
    tables = f"'orders.{extension}', 'patterns.parquet', taxonomy := 'aisles.{extension}'"
    assert connection.sql(f"select count from ppdm_support({tables})").fetchall() == [(1,)]


def test_missing_file_is_not_replaced_by_a_variable(connection):
    csv = DECOY  # noqa: F841
    with pytest.raises(duckdb.Error, match=r"absent\.csv"):
        connection.sql("from ppdm_itemsets('absent.csv', min_count := 1)").fetchall()


@pytest.mark.parametrize(
    "second_export", ["basket,item,qty\n" + "2,b,1\n" * 9, "basket,item\n2,b\n"]
)
def test_appended_export_is_rejected_with_its_line(connection, second_export):
    Path("orders.csv").write_text("basket,item\n1,a\n" + second_export)
    with pytest.raises(duckdb.Error, match=r"Line:? 3\b"):
        mine_file(connection, "orders.csv")


@pytest.mark.parametrize(
    "items",
    [
        ["7"] * 30_000 + ["007"],
        ["1.1", "1.10"],
        ["12345678901234567890123", "12345678901234567890124"],
        ["T", "true"],
        ["'=1", "x"],
    ],
    ids=["zeros after the sample", "decimals", "long codes", "booleans", "escaped formula"],
)
def test_items_keep_their_text(connection, items):
    Path("orders.csv").write_text("basket,sku\n" + "".join(f"1,{item}\n" for item in items))
    counts = mine_file(connection, "orders.csv", ", item := 'sku', max_len := 1")
    assert counts == {(item.removeprefix("'"),): 1 for item in items}


def test_integers_and_other_columns_keep_their_guessed_types(connection):
    Path("orders.csv").write_text("Sales\n\nbasket;item;day;price\n1;7;2024-01-31;1.50\n")
    rows = connection.sql(
        "from ppdm_itemsets('orders.csv', min_count := 1, by := ['day', 'price'])"
    )
    assert list(map(str, rows.types[:3])) == ["DATE", "DOUBLE", "BIGINT[]"]


def test_glob_reads_every_file_without_merging_items(connection):
    Path("1.csv").write_text("basket,item\n1,7\n")
    Path("2.csv").write_text("item, basket\n007, 2\n")
    assert mine_file(connection, "*.csv") == {("7",): 1, ("007",): 1}
    Path("3.csv").write_text("basket,sku\n3,a\n")
    with pytest.raises(duckdb.Error, match='no column "item"'):
        mine_file(connection, "*.csv")


def test_table_with_the_name_of_an_extension_can_be_quoted(connection):
    connection.execute("create table csv as select 1 as basket, 'a' as item")
    assert mine_file(connection, 'main."csv"') == mine_file(connection, "csv") == {("a",): 1}


def test_macro_rejects_the_files_of_a_delta_table(connection, tmp_path):
    (tmp_path / "_delta_log").mkdir()
    (tmp_path / "_delta_log" / "00000000000000000000.json").write_text("{}")
    pl.DataFrame({"basket": [1], "item": ["a"]}).write_parquet(tmp_path / "part.parquet")
    with pytest.raises(duckdb.Error, match="Delta Lake"):
        connection.sql(f"from ppdm_itemsets('{tmp_path}/*.parquet', min_count := 1)").fetchall()
