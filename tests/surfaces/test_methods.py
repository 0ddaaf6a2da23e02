"""Listing and comparing the methods."""

from dataclasses import replace
from pathlib import Path

import numba
import polars as pl
import pytest

import ppdm_duck as ppdm
from ppdm_duck.engine.steps import Step
from ppdm_duck.hiding.methods import METHODS
from ppdm_duck.publishing import method_comparison
from tests.helpers import naive
from tests.helpers.naive import create_rows, group_into_sets
from tests.hiding import methods_page

BASKETS = naive.create_random_baskets(2, basket_count=120)
ROWS = create_rows(BASKETS)
SECRETS = [["a", "b"], ["a", "e", "f"]]


def test_docs_list_every_method():
    page = methods_page.PAGE.read_text(encoding="utf-8")
    assert page == methods_page.render_page(), "Run: python -m tests.hiding.methods_page"


def test_engines_depend_on_method_properties():
    engines = dict(ppdm.methods()["name", "engines"].rows())
    assert engines["iga"] == ["DuckDB", "Polars", "PostgreSQL", "Spark", "scripts"]
    assert engines["border"] == ["DuckDB", "Polars", "PostgreSQL", "Spark"]
    assert replace(METHODS["border"], hidden_by="confidence").engines == ["DuckDB", "Polars"]


def test_compare_matches_hide_and_sorts_by_damage():
    methods = ["naive", "search", "minfia"]
    table = ppdm.compare(ROWS, SECRETS, min_count=5, methods=methods).table
    for row in table.iter_rows(named=True):
        release = ppdm.hide(ROWS, SECRETS, min_count=5, method=row["method"])
        assert row["lost"] == len(
            naive.find_lost_itemsets(BASKETS, group_into_sets(release.data), SECRETS, 5)
        )
        assert (row["edits"], row["weakness"]) == (release.edits.height, release.audit.weakness)
        assert (row["failure"], row["ghosts"], row["error"]) == (0, 0, None)
    assert table["method"].to_list() == ["search", "minfia", "naive"]


def test_failed_method_has_error_and_no_metrics():
    rows, methods = create_rows("abx*20"), ["non_hidden_first", "swa"]
    failed = ppdm.compare(rows, [["a", "b"]], min_count=5, methods=methods)
    assert failed.table["method"].to_list() == methods[::-1]
    assert failed.table.row(1)[2:-1] == (None,) * 7
    assert "non_hidden_first: The recount found 1 secret" in repr(failed)
    rejected = ppdm.compare(rows, [["a", "b"]], min_count=5, methods=methods, window=4)
    assert "takes no window" in rejected.table["error"][1]
    assert rejected._repr_html_().count("<tr>") == 2


def test_default_methods_depend_on_min_confidence(monkeypatch):
    monkeypatch.setattr(method_comparison, "_measure_method", lambda *_: {})
    monkeypatch.setitem(METHODS, "iga", replace(METHODS["iga"], hidden_by="confidence"))
    opt_in_methods = {"reconstruct", "exact"}
    compared_methods = ppdm.compare(ROWS, SECRETS, min_count=5).table["method"]
    assert (
        set(compared_methods)
        == set(ppdm.methods().filter(promise="support")["name"]) - opt_in_methods
    )
    assert "iga" not in compared_methods
    compared_methods = ppdm.compare(ROWS, SECRETS, min_count=5, min_confidence=0.5).table["method"]
    assert set(compared_methods) == set(METHODS) - opt_in_methods


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"min_count": None}, "no default"),
        ({"method": "iga"}, "in methods"),
        ({"methods": ["igaa"]}, "Choose one of"),
        ({"methods": []}, "empty"),
        ({"ledger": "shop.ledger"}, "no option ledger"),
        ({"item": "sku"}, "sku"),
        ({"secrets": [["a", "z"]]}, '"z"'),
    ],
)
def test_compare_raises_for_input_invalid_for_every_method(options, message):
    with pytest.raises(ppdm.PpdmError, match=message):
        ppdm.compare(ROWS, **{"secrets": SECRETS, "min_count": 5} | options)


def test_comparison_table_has_input_type(connection):
    for data in (ROWS.lazy(), ROWS.to_pandas(), connection.from_arrow(ROWS.to_arrow())):
        assert type(ppdm.compare(data, SECRETS, min_count=5, methods="iga").table) is type(data)


def test_call_that_compiles_is_timed_again(monkeypatch):
    compiled, calls, iga = numba.njit(lambda: 0), [], METHODS["iga"]

    def propose(problem):
        calls.append(compiled())
        return iga.propose(problem)

    monkeypatch.setitem(METHODS, "iga", replace(iga, propose=propose))
    for expected in (2, 3):
        ppdm.compare(ROWS, SECRETS, min_count=5, methods=["iga"])
        assert len(calls) == expected


def test_chart_shows_losses_failures_and_lower_bound(monkeypatch):
    bounded = replace(METHODS["iga"], lower_bound=lambda problem: Step("bound", "select 1"))
    monkeypatch.setitem(METHODS, "iga", bounded)
    methods = ["iga", "naive", "non_hidden_first"]
    comparison = ppdm.compare(ROWS, SECRETS, min_count=5, methods=methods)
    lost = comparison.chart().axes[0]
    assert [label.get_text() for label in lost.get_yticklabels()] == methods
    assert [bar.get_width() for bar in lost.patches] == comparison.table["lost"].to_list()[:2]
    assert lost.texts[-1].get_text() == " no release"
    assert list(lost.lines[0].get_xdata()) == [1, 1]
    assert list(lost.lines[0].get_ydata()) == pytest.approx([1 / 3, 1])


def test_methods_and_compare_commands_write_results(run):
    assert "Sun and Yu" in run("methods")[1]
    ROWS.write_csv("rows.csv")
    command = ["compare", "rows.csv", "--secret=a, b", "--min-count=5", "--method=iga"]
    status, output, _ = run(*command, "--method=swa", "--out=table.csv", "--chart=chart.png")
    assert (status, "2 of 2 method(s)" in output) == (0, True)
    assert set(pl.read_csv("table.csv")["method"]) == {"iga", "swa"}
    assert Path("chart.png").read_bytes().startswith(b"\x89PNG")
    assert run(*command, "--out=rows.csv")[0] == run(*command, "--chart=chart.txt")[0] == 2
    assert {file.name for file in Path().iterdir()} == {"rows.csv", "table.csv", "chart.png"}


def test_compare_raises_for_conflicting_options():
    with pytest.raises(ppdm.OptionError, match="max_cost needs cost"):
        ppdm.compare(create_rows("ab*9"), [["a", "b"]], min_count=3, max_cost=1)
