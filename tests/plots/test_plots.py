"""The plots show the expected rules, and draw item names literally."""

import io
import itertools
import subprocess
import sys
from pathlib import Path

import matplotlib as mpl
import numpy as np
import polars as pl
import pytest
from matplotlib.figure import Figure

import ppdm_duck as ppdm
from ppdm_duck.plots import graph, matrix, scatter
from ppdm_duck.plots.figure import format_itemset_label, select_fonts
from ppdm_duck.plots.ranking import rank_rules

parametrize_plots = pytest.mark.parametrize("plot", [scatter, graph, matrix])
COLUMNS = {"basket": "order_id", "item": "sku"}
SECRETS = [ppdm.Rule([" Skim Milk"], ["green paper"]), ["beer", "crisps", "cola"], ["unsold"]]


@pytest.fixture(scope="module")
def rules():
    lines = ppdm.demo_store(3000)
    mined = ppdm.rules(lines, **COLUMNS, min_count=40, min_confidence=0.4)
    return ppdm.evaluate(mined, lines, **COLUMNS, measures="all")


def match_secrets(rules):
    secret_itemsets = [{"skim milk", "green paper"}, {"beer", "crisps", "cola"}]
    sides = rules.select("antecedent", "consequent").rows()
    return pl.Series(
        [any(itemset <= {*left, *right} for itemset in secret_itemsets) for left, right in sides]
    )


def make_rule_chain(names, **columns):
    sides = {"antecedent": [[n] for n in names[:-1]], "consequent": [[n] for n in names[1:]]}
    measures = {"support": 0.1, "confidence": 0.5, "lift": 2.0}
    return pl.DataFrame(sides).with_columns(**measures | columns)


def get_points(collection):
    return set(map(tuple, collection.get_offsets().tolist()))


def test_scatter_draws_every_rule_and_marks_secrets(rules):
    figure, marked = scatter(rules, secrets=SECRETS), rules.filter(match_secrets(rules))
    dots, rings = figure.axes[0].collections
    assert get_points(dots) == set(rules.select("support", "confidence").rows())
    assert get_points(rings) == set(marked.select("support", "confidence").rows())
    assert figure.get_suptitle() == f"{rules.height:,} rules, {marked.height} with a secret"


def test_matrix_positions_rules_at_their_labels(rules):
    axes = matrix(rules, top=12).axes[0]
    rows, columns = (
        [label.get_text() for label in axis.get_ticklabels()] for axis in (axes.yaxis, axes.xaxis)
    )
    drawn = {(rows[int(y)], columns[int(x)]) for x, y in get_points(axes.collections[0])}
    best = rules.sort("lift", "confidence", descending=True).head(12)
    assert drawn == set(best.select(pl.col("antecedent", "consequent").list.join(", ")).rows())
    assert axes.figure.get_suptitle() == f"Top 12 of {rules.height:,} rules by lift"


@pytest.mark.parametrize("top", [1, 40])
def test_graph_links_every_item_without_label_overlap(rules, top):
    figure, drawn = graph(rules, top=top), rank_rules(rules, None, "lift", top, top).rows
    figure.draw_without_rendering()
    axes, items = figure.axes[0], [*drawn["antecedent"].explode(), *drawn["consequent"].explode()]
    assert sorted(text.get_text() for text in axes.texts) == sorted(set(items))
    assert len(axes.patches) == len(items)
    boxes = [text.get_window_extent() for text in axes.texts]
    assert not any(one.overlaps(other) for one, other in itertools.combinations(boxes, 2))


def test_ranking_reserves_third_for_secrets_in_any_row_order(rules):
    ranking, is_sensitive = rank_rules(rules, SECRETS, "support", 9, 9), match_secrets(rules)
    expected = [
        rules.filter(mask)["support"].top_k(n)
        for mask, n in ((is_sensitive, 3), (~is_sensitive, 6))
    ]
    assert ranking.rows["support"].equals(pl.concat(expected).sort(descending=True))
    assert ranking.caption == (
        f"Top 6 of {(~is_sensitive).sum():,} rules by support, "
        f"and 3 of {is_sensitive.sum()} more with a secret"
    )
    assert rank_rules(rules.reverse().to_pandas(), SECRETS, "support", 9, 9).rows.equals(
        ranking.rows
    )
    assert rank_rules(rules, None, "p_value", 1, 1).rows["score"][0] == rules["p_value"].min()


@pytest.mark.parametrize(("items", "secret"), [([1, 2, 3], ["1", "2"]), ([1.0, 2.0, 3.0], [1, 2])])
def test_secrets_match_items_of_another_numeric_type(items, secret):
    arrays = make_rule_chain(items).with_columns(pl.col("antecedent").list.to_array(1))
    assert rank_rules(arrays, [secret], "lift", 5, 5).sensitive_count == 1


@parametrize_plots
@pytest.mark.parametrize("scores", [[np.inf, 1, None], [0, 0, 0], [None] * 3, [0, 1e-300, 1]])
@pytest.mark.parametrize("measure", ["conviction", "p_value"])
def test_plot_draws_infinite_null_and_zero_scores(plot, scores, measure):
    input_rules = make_rule_chain("abcd", **{measure: pl.Series(scores, dtype=pl.Float64)})
    figure = plot(input_rules.with_columns(confidence=pl.Series([0.1, 0.2, 0.3])), rank_by=measure)
    figure.draw_without_rendering()
    assert figure.axes[0].collections[0].get_facecolors()[:, 3].tolist() == [1, 1, 1]


@parametrize_plots
def test_plot_accepts_empty_rules(plot, rules):
    figure = plot(rules.clear(), secrets=SECRETS)
    assert isinstance(figure, Figure)
    assert figure.get_suptitle() == "No rules"
    assert figure._repr_png_().startswith(b"\x89PNG")


@pytest.mark.parametrize("plot", [graph, matrix])
def test_plot_escapes_markup_in_item_labels(plot):
    names = ["$x^$ & $_$", "<b>Кефир", "bell\a", "", "start " + "long " * 500 + "end"]
    figure, svg = plot(make_rule_chain(names)), io.StringIO()
    with mpl.rc_context({"svg.fonttype": "none"}):
        figure.savefig(svg, format="svg")
    for text in ("$x^$ &amp; $_$", "&lt;b&gt;Кефир", "bell\\x07", ">start long", "end<"):
        assert text in svg.getvalue()
    assert max(figure.get_size_inches()) < 13


def test_itemset_label_counts_omitted_items():
    assert format_itemset_label(["a", "b", "c", "d", "e"], 20) == "a, b, c, d, e"
    assert format_itemset_label(["牛乳" * 20, "b" * 30, "c"], 20) == "牛乳牛乳牛…牛乳牛乳 +2"


def test_select_fonts_adds_fallback_for_missing_glyph():
    assert len(select_fonts(["milk"])["fontfamily"]) == 1
    assert len(select_fonts(["milk \N{SCRIPT SMALL G}"])["fontfamily"]) == 2  # matplotlib ships it


def test_plots_leave_matplotlib_global_state_unchanged():
    code = """
import sys, matplotlib, polars as pl, ppdm_duck as ppdm
before = matplotlib.rcParams.copy()
rules = pl.DataFrame({"antecedent": [[1]], "consequent": [[2]], "support": 1, "confidence": 1})
for name in ppdm.plots.__all__:
    getattr(ppdm.plots, name)(rules, rank_by="support")._repr_png_()
assert "matplotlib.pyplot" not in sys.modules
assert dict.__eq__(before, matplotlib.rcParams)
"""
    subprocess.run([sys.executable, "-c", code], check=True, cwd=Path(ppdm.__file__).parents[1])


def test_graph_rejects_invalid_input(rules):
    for input_rules, options, message in [
        (rules, {"top": 0}, "top is 0"),
        (rules, {"top": 1000}, "at most 150"),
        (rules, {"rank_by": "lyft"}, 'no column "lyft"'),
        (rules, {"rank_by": ["lift"]}, "one column"),
        (make_rule_chain([b"a", b"\xff"]), {}, "are bytes"),
        (rules, {"secrets": [[]]}, "is empty"),
        (make_rule_chain("ab", consequent=pl.lit([None], pl.List(pl.String))), {}, "lacks a side"),
        (make_rule_chain([0, 1], consequent=pl.lit(list(range(400)))), {}, "Lower top"),
    ]:
        with pytest.raises(ppdm.PpdmError, match=message):
            graph(input_rules, **options)


@pytest.mark.parametrize(
    ("kind", "name", "file_signature"),
    [("scatter", "a.png", b"\x89PNG"), ("graph", "a.SVG", b"<?xml"), ("matrix", "a.pdf", b"%PDF")],
)
def test_plot_command_writes_owner_only_file(run, kind, name, file_signature):
    ppdm.demo_store(500).write_csv("lines.csv")
    run("rules", "lines.csv", "--basket=order_id", "--item=sku", "--min-count=20", "--out=r.csv")
    arguments = ["plot", "r.csv", f"--kind={kind}", "--top=6", "--secret=beer => crisps"]
    status, output, _ = run(*arguments, "--out", name)
    assert (status, "with a secret" in output) == (0, True)
    assert Path(name).read_bytes().startswith(file_signature)
    assert Path(name).stat().st_mode & 0o077 == 0
    assert run(*arguments, "--out", "r.csv")[0] == 2
