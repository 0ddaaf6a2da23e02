"""Every row of a file is read, or the error names the line or the file."""

import gzip

import polars as pl
import pytest

import ppdm_duck as ppdm
from tests.helpers import naive

FIRST_EXPORT = "basket,item\n1,milk\n1,bread\n2,milk\n"
EXPECTED = naive.mine_itemsets([{"milk", "bread"}, {"milk"}, {"tea", "milk"}], 1)


@pytest.fixture(autouse=True)
def use_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_file(content, name="orders.csv"):
    with open(name, "w", encoding="utf-8", newline="") as file:  # noqa: PTH123
        file.write(content)
    return name


def mine_itemsets(data, **options):
    return naive.read_itemset_counts(ppdm.itemsets(data, min_count=1, **options))


@pytest.mark.parametrize(
    "second_export",
    [
        "basket,item,qty\n" + "3,tea,1\n" * 9,
        "basket;item;qty\n" + "3;tea;1\n" * 9,
        "item,basket\ntea,3\nmilk,3\n",
        "basket\n3\n",
    ],
    ids=["wider", "other delimiter", "reordered", "narrower"],
)
def test_export_with_other_columns_is_rejected_with_its_line(second_export):
    with pytest.raises(ppdm.DataError, match=r"Line:? 5\b"):
        ppdm.hide(write_file(FIRST_EXPORT + second_export), [["tea"]], min_count=2)


@pytest.mark.parametrize("header", ["basket,item", "\ufeffbasket,item", "Basket,Item"])
def test_repeated_header_is_not_a_basket(header):
    file = write_file(f"{FIRST_EXPORT}{header}\n3,tea\n3,milk\n")
    assert mine_itemsets(file) == EXPECTED
    assert ppdm.support(file, [["milk"]])["support"].item() == 1


def test_repeated_title_is_not_a_basket():
    with pytest.raises(ppdm.DataError, match=r"Line 7 .* second header"):
        mine_itemsets(write_file(f"May,\n{FIRST_EXPORT}June,\nbasket,item\n3,tea\n"))


def test_rows_above_the_header_are_not_dropped():
    with pytest.raises(ppdm.DataError, match=r"Line 1 .* above the header"):
        mine_itemsets(write_file("3,milk\n" + FIRST_EXPORT))


@pytest.mark.parametrize(
    "title", ["Orders, May", "Item", '"Orders\nin May"', "From:,May\nTo:,June"]
)
def test_title_rows_are_skipped(title):
    assert mine_itemsets(write_file(f"{title}\n{FIRST_EXPORT}3,tea\n3,milk\n")) == EXPECTED


def test_values_that_equal_column_names_are_data():
    flags = write_file("0,1\n0,1\n1,1\n1,0\n")
    assert mine_itemsets(flags, layout="onehot") == {("0",): 2, ("1",): 2, ("0", "1"): 1}
    table = write_file("a,b\na,b\na,c\n")
    assert mine_itemsets(table, layout="table")["a=a",] == 2


@pytest.mark.parametrize(
    ("content", "read_file"),
    [
        (
            "item,parent\nmilk,dairy\nitem,parent,note\n" + "tea,drinks,x\n" * 5,
            lambda file: mine_itemsets(naive.create_rows([["milk", "tea"]]), taxonomy=file),
        ),
        (
            'itemset\n"[""a""]"\nitemset,count\n' + '"[""b""]",1\n' * 5,
            lambda file: ppdm.hide(naive.create_rows("ab*5"), file, min_count=2),
        ),
        (
            "x,play\n1,no\nx,y,play\n" + "2,2,yes\n" * 5,
            lambda file: ppdm.trees.fit(file, target="play"),
        ),
        (
            "s,t,item\n1,1,a\ns,t,item,qty\n" + "2,1,b,1\n" * 5,
            lambda file: ppdm.sequences.mine(file, sequence="s", order="t", min_count=1),
        ),
        ("x,y\n1,2\nx,y,z\n" + "1,2,3\n" * 5, lambda file: mine_itemsets(file, layout="table")),
    ],
    ids=["taxonomy", "secrets", "tree", "sequences", "table"],
)
def test_every_reader_rejects_a_wider_export(content, read_file):
    with pytest.raises(ppdm.DataError, match="Line: 3"):
        read_file(write_file(content))


def test_compressed_file_is_checked_too(tmp_path):
    content = FIRST_EXPORT + "basket,item,qty\n" + "3,tea,1\n" * 9
    (tmp_path / "orders.csv.gz").write_bytes(gzip.compress(content.encode()))
    with pytest.raises(ppdm.DataError, match="Line: 5"):
        mine_itemsets("orders.csv.gz")


def test_columns_of_several_files_are_matched_by_name():
    files = [
        write_file("basket,item,qty\n1,milk,1\n1,bread,2\n2,milk,1\n", "may.csv"),
        write_file("note,Item,qty,basket\nx,tea,0.5,3\nx,milk,1,3\n", "june.csv"),
    ]
    assert mine_itemsets(files) == EXPECTED
    released = ppdm.hide(files, [["tea"]], min_count=9, margin=0, keep=["qty"]).data
    assert released["qty"].to_list() == [1, 2, 1, 0.5, 1]


@pytest.mark.parametrize("extension", ["csv", "parquet"])
def test_column_that_one_file_lacks_is_rejected(extension):
    files = [f"may.{extension}", f"june.{extension}"]
    for file, flags in zip(files, [{"a": [1]}, {"a": [1], "b": [1]}], strict=True):
        getattr(pl.DataFrame(flags), f"write_{extension}")(file)
    with pytest.raises(ppdm.DataError, match=rf'may\.{extension} has no column "b"'):
        mine_itemsets(files, layout="onehot")


def test_parquet_items_are_not_cast_to_the_type_of_the_first_file():
    pl.DataFrame({"basket": [1], "item": [7]}).write_parquet("1.parquet")
    pl.DataFrame({"basket": [2], "item": ["007"]}).write_parquet("2.parquet")
    with pytest.raises(ppdm.DataError, match='"item" has the type integer in 1'):
        mine_itemsets("*.parquet")
