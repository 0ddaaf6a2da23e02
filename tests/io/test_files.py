"""Reading files in common dialects and encodings, and writing files safely."""

import gzip

import polars as pl
import pytest

import ppdm_duck as ppdm
from ppdm_duck.io import output
from tests.helpers.naive import create_rows, read_itemset_counts

STANDARD_CSV = "basket,item,qty\n1,007,2\n1,7,1\n01,007,3\n"
EXPECTED = {("007",): 2, ("7",): 1, ("007", "7"): 1}


@pytest.fixture
def write_file(tmp_path):
    def write_content(content, name="orders.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write_content


@pytest.mark.parametrize(
    "content",
    [
        STANDARD_CSV,
        STANDARD_CSV.replace(",", ";"),
        STANDARD_CSV.replace(",", ", "),
        STANDARD_CSV.replace(",", "\t"),
        "\ufeff" + STANDARD_CSV.replace("\n", "\r\n"),
        STANDARD_CSV.replace("basket,item", "BASKET, Item"),
        STANDARD_CSV.replace("\n", "\n\n"),
        STANDARD_CSV.replace("\n", "\n,,\n"),
        "Orders in May\n\n" + STANDARD_CSV,
        "Orders in May,,\n,,\n" + STANDARD_CSV,
        STANDARD_CSV.replace("007", '"007"'),
    ],
)
def test_csv_dialects_give_the_same_itemsets(write_file, content):
    assert read_itemset_counts(ppdm.itemsets(write_file(content), min_count=1)) == EXPECTED


def test_gzip_file_with_glob_characters_in_its_name_is_read(write_file):
    file = write_file(gzip.compress(STANDARD_CSV.encode()), "it's [may].csv.gz")
    assert read_itemset_counts(ppdm.itemsets(file, min_count=1)) == EXPECTED


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "007,7\n007\n"),
        ("a.csv", '\ufeff"007";7\r\n\r\n007;\r\n'),
        ("a.csv", '007 , "7"\r007\r'),
        ("a.txt", "007 7\n007"),
    ],
)
def test_lines_layout_reads_one_basket_per_line(write_file, name, content):
    assert (
        read_itemset_counts(ppdm.itemsets(write_file(content, name), layout="lines", min_count=1))
        == EXPECTED
    )


def test_dat_items_are_integers(write_file):
    itemsets = ppdm.itemsets(write_file("10 9 \n\n10\n", "a.dat"), min_support=1)
    assert itemsets.rows() == [([10], 2, 1)]


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("a.csv", "basket,item\n1,café\n".encode("cp1252"), {}, "UTF-8"),
        ("a.csv", "", {}, "no column"),
        ("a.csv", "basket,item,item\n1,a,b\n", {}, "repeats a name"),
        ("a.csv", "basket,item\n1,a\n,b\n", {}, "null in 1 row"),
        ("a.csv", "basket,item\n1,a\n1,b,c\n2,a\n", {}, "number of fields"),
        ("a.csv", "a,b;c\n", {"layout": "lines"}, "separator"),
        ("a.dat", "1 a\n", {}, "integers"),
        ("a.parquet", "not Parquet at all", {}, "Cannot read"),
    ],
)
def test_unreadable_file_raises_data_error_with_cause(write_file, name, content, options, message):
    with pytest.raises(ppdm.DataError, match=message):
        ppdm.itemsets(write_file(content, name), min_count=1, **options)


def test_kept_text_is_parsed_as_number_only_if_lossless(write_file):
    file = write_file("basket,item,qty,price,zip,card\n1,a,2,1.50,01234,12345678901234567890\n")
    released = ppdm.hide(file, [["a"]], min_count=5, keep=["qty", "price", "zip", "card"]).data
    assert released.row(0) == ("1", "a", 2, 1.5, "01234", "12345678901234567890")


def test_csv_output_escapes_formulas_and_reads_back(tmp_path):
    items = ["=1+1", "'=1", "@SUM(A1)", "-cmd|x", "-5", "+44 20"]
    output.write_result(create_rows([items]), file := tmp_path / "shared.csv")
    assert pl.read_csv(file)["item"].to_list() == ["'" + item for item in items[:4]] + items[4:]
    assert (tuple(sorted(items)), 1) in read_itemset_counts(
        ppdm.itemsets(file, min_count=1)
    ).items()


@pytest.mark.parametrize(
    ("failure", "expected_error"),
    [(OSError(28, "No space left"), ppdm.DataError), (KeyboardInterrupt(), KeyboardInterrupt)],
)
def test_failed_write_leaves_existing_file_unchanged(
    write_file, monkeypatch, failure, expected_error
):
    def fail_halfway(rows, file, **options):
        file.write(b"half")
        raise failure

    existing_path = write_file("earlier", "shared.parquet")
    monkeypatch.setattr(pl.DataFrame, "write_parquet", fail_halfway)
    with pytest.raises(expected_error):
        output.write_result(create_rows("ab"), existing_path)
    assert [file.read_text() for file in existing_path.parent.iterdir()] == ["earlier"]
