"""The example project, built by the `dbt` that `PPDM_TEST_DBT` names, or else the one on PATH."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import duckdb
import polars as pl
import pytest

from tests.helpers import naive

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "examples" / "dbt"


@pytest.fixture
def project(tmp_path):
    ignore_artifacts = shutil.ignore_patterns("*.duckdb*", "*.parquet", "logs", "target")
    return shutil.copytree(EXAMPLE, tmp_path / "project", ignore=ignore_artifacts)


@pytest.fixture
def run_dbt_build(project):
    """Return a function that runs `dbt build` and returns its exit status and failed nodes."""
    if not (dbt := shutil.which(os.environ.get("PPDM_TEST_DBT", "dbt"))):
        pytest.skip("dbt is not installed")

    def call(**variables):
        command = [dbt, "build", "--vars", json.dumps(variables)]
        status = subprocess.run(command, cwd=project, check=False).returncode
        results = json.loads((project / "target" / "run_results.json").read_text())["results"]
        node_statuses = {result["unique_id"].split(".")[2]: result["status"] for result in results}
        return status, {
            node: node_status
            for node, node_status in node_statuses.items()
            if node_status not in ("success", "pass")
        }

    return call


@pytest.mark.server
def test_default_build_exports_demo_data_with_the_secret_hidden(project, run_dbt_build):
    assert run_dbt_build() == (0, {})

    shared = pl.read_parquet(project / "shared.parquet")
    baskets = naive.group_into_sets(shared, "order_id", "sku")
    assert shared.columns == ["order_id", "sku"]
    assert len(baskets) == 3000
    assert 0 < naive.count_support(baskets, ["skim milk", "green paper"]) < 150
    with duckdb.connect(project / "private.duckdb") as connection:
        assert (["skim milk"], ["green paper"], 300) in connection.sql(
            "select antecedent, consequent, count from secrets"
        ).fetchall()
        assert not connection.sql(
            "from duckdb_functions() where function_name ^@ 'ppdm'"
        ).fetchall()


@pytest.mark.server
def test_vars_choose_the_file_and_the_columns(project, run_dbt_build):
    lines = naive.create_rows([["007", "o'clock"]] * 30 + [["7"]] * 70)
    lines = lines.select(pl.col("basket").alias("order"), pl.col("item").alias("Item's Name"), n=1)
    lines.write_csv(project / "it's.csv")
    options = {"basket": "order", "item": "Item's Name", "keep": ["n"], "min_support": 0.2}
    assert run_dbt_build(orders="it's.csv", sensitive_item="o'clock", **options) == (0, {})

    shared = pl.read_parquet(project / "shared.parquet")
    baskets = naive.group_into_sets(shared, "order", "Item's Name")
    assert shared.columns == lines.columns
    assert 0 < naive.count_support(baskets, ["007", "o'clock"]) < 20
    assert naive.count_support(baskets, ["7"]) == 70


@pytest.mark.server
def test_failed_audit_fails_the_build_and_exports_nothing(project, run_dbt_build):
    leaky_model = "select order_id, sku from {{ ref('order_lines') }} -- {{ ref('secrets') }}"
    (project / "models" / "private" / "released.sql").write_text(leaky_model + "\n")
    assert run_dbt_build() == (1, {"secrets_are_hidden": "fail", "shared": "skipped"})
    assert not (project / "shared.parquet").exists()


@pytest.mark.server
def test_unknown_sensitive_item_exports_nothing(project, run_dbt_build):
    status, node_statuses = run_dbt_build(sensitive_item="green papr")
    assert (status, node_statuses["some_rule_is_secret"], node_statuses["shared"]) == (
        1,
        "fail",
        "skipped",
    )
    assert not (project / "shared.parquet").exists()
