"""CSV output that a spreadsheet does not evaluate, and that reads back unchanged."""

import csv
import itertools

import polars as pl
import pytest

import ppdm_duck as ppdm
from ppdm_duck.io import output, text

FORMULAS = ["\t=1+1", "\r=1+1", "\tx", "+1+1", "-1+1", "-2*3", "-E1", "--1", "-1\n+A1", "'+1+1"]
PLAIN_TEXT = ["-5", "-1.5e-3", "+1E+5", "-5%", "-$5", "+44 20", "-", "--", "a=b", "1+1", "'tis"]


def read_with_csv_module(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


@pytest.mark.parametrize("cell", FORMULAS + PLAIN_TEXT)
def test_only_formulas_are_escaped(tmp_path, cell):
    output.write_result(
        pl.DataFrame({"id": ["1"], "item": [cell]}), path := tmp_path / "shared.csv"
    )
    assert read_with_csv_module(path)[1] == ["1", "'" * (cell in FORMULAS) + cell]


def test_every_short_text_reads_back_unchanged(tmp_path):
    cells = list(map("".join, itertools.product("'=+-1eA\t\r\"", repeat=4)))
    rows = pl.DataFrame({"id": "x", "item": cells})
    output.write_result(rows, path := tmp_path / "shared.csv")
    assert text.read_table(path, ["id", "item"]).equals(rows)


def test_onehot_header_is_escaped_and_reads_back(run, tmp_path, connection):
    names = ["=SUM(1)", "+1+1", "milk"]
    pl.DataFrame({name: [1] * 6 for name in names}).write_parquet("flags.parquet")
    options = ["--layout=onehot", "--secret=milk", "--min-count=3", "--out=shared.csv"]
    assert run("hide", "flags.parquet", *options)[0] == 0
    assert read_with_csv_module(tmp_path / "shared.csv")[0] == ["'=SUM(1)", "'+1+1", "milk"]
    expected = [([name], 6, 1.0) for name in sorted(names[:2])]
    itemsets = ppdm.itemsets("shared.csv", layout="onehot", min_count=6, max_len=1)
    assert sorted(itemsets.rows()) == expected
    arguments = "layout := 'onehot', basket := NULL, min_count := 6, max_len := 1"
    itemsets = connection.sql(f"from ppdm_itemsets('shared.csv', {arguments})").pl()
    assert sorted(itemsets.rows()) == expected


def test_lines_are_escaped_and_read_back(tmp_path):
    rows = pl.DataFrame({"item": [["+1+1", "\tx", "-5"]]})
    output.write_result(rows, path := tmp_path / "shared.csv", is_lines=True)
    assert read_with_csv_module(path) == [["'+1+1", "'\tx", "-5"]]
    assert text.read_baskets(path).equals(rows)


def test_file_of_version_0_2_reads_as_before(tmp_path):
    (path := tmp_path / "shared.csv").write_text("id,=a\n1,'=1\n2,''=1\n3,+1+1\n4,'-5\n5,'-a\n")
    assert text.read_table(path, ["=a"])["=a"].to_list() == ["=1", "'=1", "+1+1", "'-5", "-a"]
