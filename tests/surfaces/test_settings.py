"""Macros run in the caller's DuckDB, whose settings must not change a result."""

import duckdb
import pytest

import ppdm_duck as ppdm
from tests.helpers.naive import create_random_baskets, create_rows

ROWS = create_rows(create_random_baskets(3, basket_count=200))
SECRETS = [ppdm.Rule(["a"], ["b"]), ppdm.Rule(["c", "d"], ["e"])]


@pytest.mark.parametrize(
    "setting", ["default_order = 'desc'", "default_null_order = 'nulls_first'"]
)
@pytest.mark.parametrize("method", ["search", "swa", "iga", "matrix", "algo1b", "cr"])
def test_sort_settings_change_no_edit_and_no_verdict(connection, in_sql, setting, method):
    options = {"min_count": 3, "min_confidence": 0.2}

    def run_job():
        released = in_sql("hide", ROWS, SECRETS, method=method, **options)
        return released.rows(), in_sql("audit", ROWS, ROWS, SECRETS, **options).rows()

    expected = run_job()
    connection.execute(f"set {setting}")
    assert run_job() == expected


def test_integer_division_is_rejected(connection, in_sql):
    connection.execute("set integer_division = true")
    with pytest.raises(ppdm.OptionError, match="RESET integer_division"):
        in_sql("audit", ROWS, ROWS, SECRETS, min_count=3)


def test_file_is_not_opened_without_external_access(connection, tmp_path):
    (file := tmp_path / "private.csv").write_text("name,salary\n")
    connection.execute("set enable_external_access = false")
    with pytest.raises(duckdb.Error, match="enable_external_access = false") as error:
        connection.sql(f"from ppdm_itemsets('{file}', min_count := 1)")
    assert "salary" not in str(error.value)
