"""Reading each dataframe library and common variants of text files."""

import duckdb
import polars as pl
import pytest

import ppdm_duck as ppdm
from tests.trees.examples import GOLF, GOLF_RULES

CSV = GOLF.write_csv()
HEADERLESS_CSV = CSV.partition("\n")[2]


def fit_rules(table, **options):
    return ppdm.trees.fit(table, **{"target": "play"} | options).rules()["rule"].to_list()


@pytest.mark.parametrize(
    ("convert", "convert_back"),
    [
        (pl.DataFrame.lazy, pl.LazyFrame.collect),
        (pl.DataFrame.to_pandas, pl.from_pandas),
        (pl.DataFrame.to_arrow, pl.from_arrow),
        (lambda rows: duckdb.connect().from_arrow(rows.to_arrow()), lambda rows: rows.pl()),
    ],
)
def test_predict_returns_input_type(convert, convert_back):
    table = convert(GOLF)
    predicted = ppdm.trees.fit(table, target="play").predict(table)
    assert type(predicted) is type(table)
    assert convert_back(predicted).equals(GOLF.with_columns(prediction="play"))


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (CSV, {}),
        ("\ufeff" + CSV.replace("\n", "\r\n").replace(",", ";"), {}),
        (CSV.replace(",", ", ") + "\n", {}),
        (CSV, {"names": GOLF.columns}),
        (HEADERLESS_CSV.replace(",", ", ") + "\n", {"names": GOLF.columns}),
        (CSV.replace("overcast,83", "overcast,?").replace("rain,70", "rain,NA"), {}),
        (CSV.replace(",", ";").replace(";85;f", ";85,5;f"), {}),
    ],
)
def test_fit_and_predict_read_text_file_variants(content, options, tmp_path):
    file = tmp_path / "golf.data"
    file.write_bytes(content.encode())
    assert fit_rules(file, **options) == GOLF_RULES
    predicted = ppdm.trees.fit(GOLF, target="play").predict(file, **options)
    assert predicted["prediction"].to_list() == GOLF["play"].to_list()


def test_fit_reads_parquet(tmp_path):
    GOLF.write_parquet(tmp_path / "golf.parquet")
    assert fit_rules(tmp_path / "golf.parquet") == GOLF_RULES


def test_headerless_file_has_numbered_columns(tmp_path):
    (file := tmp_path / "golf.csv").write_text(HEADERLESS_CSV)
    assert fit_rules(file, target="column5")[3] == "column1 = sunny, column3 <= 75 => yes"
    with pytest.raises(ppdm.DataError, match="give names"):
        fit_rules(file)
    with pytest.raises(ppdm.OptionError, match="has 5 columns"):
        fit_rules(file, names=["play"])


def test_codes_stay_text_in_fit_and_predict(tmp_path):
    (file := tmp_path / "all.csv").write_text("code,play\n007,a\n7,b\n2.50,c\n")
    (new_file := tmp_path / "new.csv").write_text("code,id\n2.50,1\n7,2\n")
    tree = ppdm.trees.fit(file, target="play", method="id3")
    assert tree.predict(new_file)["prediction"].to_list() == ["c", "b"]


def test_fit_rejects_stray_text_in_numeric_column(tmp_path):
    (file := tmp_path / "golf.csv").write_text(CSV.replace("overcast,83", "overcast,83 F"))
    with pytest.raises(ppdm.DataError, match="but also '83 F'"):
        fit_rules(file)
    assert fit_rules(file, ignore="temperature") == GOLF_RULES


def test_fit_rejects_ambiguous_commas(tmp_path):
    (file := tmp_path / "golf.csv").write_text("size;play\n1,250;a\n900;b\n")
    with pytest.raises(ppdm.DataError, match="decimals or thousands"):
        fit_rules(file)


def test_predict_preserves_untested_columns(tmp_path):
    untested_columns = {"id": [*map(str, range(13)), "x9"], "phone": "+4420", "version": "1.10"}
    rows = GOLF.hstack(pl.DataFrame(untested_columns))
    rows.write_csv(file := tmp_path / "new.csv")
    predicted = ppdm.trees.fit(GOLF, target="play").predict(file)
    assert predicted["temperature", *untested_columns].equals(
        rows["temperature", *untested_columns]
    )


@pytest.mark.parametrize("cells", [["'s", "t'", "c"], ["x", "z", "z"]])
def test_headerless_file_keeps_every_row(cells, tmp_path):
    (file := tmp_path / "rows.csv").write_text("".join(f"{cell},1,p\n" for cell in cells))
    tree = ppdm.trees.fit(file, target="y", names=["x", "n", "y"])
    assert tree.predict(file, names=["x", "n", "y"])["x"].to_list() == cells


def test_headerless_file_rejects_short_rows(tmp_path):
    (file := tmp_path / "rows.csv").write_text("a,x\nc,x,p\nd,y,q\ne,x,p\n")
    with pytest.raises(ppdm.PpdmError):
        fit_rules(file, target="column3")


@pytest.mark.parametrize("options", [{"values": {"outlook": 3}}, {"cuts": {"humidity": 75}}])
def test_values_and_cuts_reject_scalars(options):
    with pytest.raises(ppdm.OptionError, match="a list of"):
        fit_rules(GOLF, **options)
