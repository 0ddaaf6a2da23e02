"""The examples run from an empty directory, and do what they say."""

import gzip
import json
import runpy
from pathlib import Path

import polars as pl
import pytest
from typer.testing import CliRunner

import ppdm_duck as ppdm
from ppdm_duck.surfaces.cli import app

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture(autouse=True)
def use_empty_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def compute_support(lines: pl.DataFrame, items: list[str]) -> float:
    """Count without the package."""
    baskets = [set(skus) for skus in lines.group_by("order_id").agg("sku")["sku"].to_list()]
    return sum(basket.issuperset(items) for basket in baskets) / len(baskets)


def test_sql_example_finds_and_hides_the_secret():
    arguments = ["sql", str(EXAMPLES / "analyst.sql"), "--out", "verdict.parquet"]
    assert CliRunner().invoke(app, arguments, catch_exceptions=False).exit_code == 0

    (verdict,) = pl.read_parquet("verdict.parquet").to_dicts()
    assert verdict["secret"] == ["green paper", "skim milk"]
    assert verdict["hidden"]
    assert (verdict["count_before"], verdict["threshold"]) == (300, 150)
    assert 120 <= verdict["count_after"] <= 135


def test_pipeline_example_publishes_a_release_without_its_secrets(capsys):
    job = runpy.run_path(str(EXAMPLES / "pipeline.py"), run_name="__main__")

    lines = pl.read_parquet("orders.parquet").filter(pl.col("store") != "Station")
    shared = pl.read_parquet("shared.parquet")
    assert shared.columns == ["order_id", "sku", "qty"]
    assert shared.join(lines, on=shared.columns, how="anti").is_empty()
    for secret in (["skim milk", "green paper"], ["coffee", "nappies"]):
        assert (
            compute_support(shared, secret)
            < job["PROMISE"]["min_support"]
            <= compute_support(lines, secret)
        )
    assert "PASSED" in capsys.readouterr().out


def test_notebook_example_writes_a_release_and_a_report():
    invoices = ppdm.demo_store(3000).select(
        InvoiceNo="order_id",
        StockCode=pl.col("sku").rank("dense"),
        Description=pl.col("sku").str.to_uppercase(),
        Quantity="qty",
        InvoiceDate=pl.lit("2010-12-01 08:26:00"),
        UnitPrice="price",
        CustomerID="customer",
        Country="store",
    )
    Path("online_retail.csv.gz").write_bytes(gzip.compress(invoices.write_csv().encode()))
    notebook = json.loads((EXAMPLES / "notebook.ipynb").read_text(encoding="utf-8"))
    variables = {}
    for cell in notebook["cells"]:
        if cell["cell_type"] == "code":
            assert not cell["outputs"]
            exec("".join(cell["source"]), variables)

    names = {"InvoiceNo": "order_id", "Description": "sku"}
    lines, shared = (
        variables["lines"].rename(names),
        pl.read_parquet("shared.parquet").rename(names),
    )
    assert shared.columns == ["order_id", "sku", "Quantity"]
    assert variables["secrets"].height == 3
    for antecedent, consequent in variables["secrets"]["antecedent", "consequent"].rows():
        secret = antecedent + consequent
        assert (
            compute_support(shared, secret)
            < variables["job"]["min_support"]
            <= compute_support(lines, secret)
        )
    assert "PASSED" in Path("report.html").read_text(encoding="utf-8")
