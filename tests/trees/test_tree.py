"""Prediction, rules, export and plotting of a fitted tree."""

import json
from datetime import date
from decimal import Decimal
from io import BytesIO
from pathlib import Path

import duckdb
import numpy as np
import polars as pl
import pytest

import ppdm_duck as ppdm
from ppdm_duck.trees.conditions import parse_rule
from tests.trees.examples import GOLF, GOLF_RULES, make_noisy_table

VERSION_1_FILE = Path(__file__).with_name("golf-version-1.json")
SPECIAL_VALUES = [
    "it's",
    'a "b"',
    "x => y",
    "a, b",
    "a | b",
    "?",
    "",
    " pad ",
    "$1$",
    "\\",
    "牛奶",
    "a\nb",
]
SPECIAL_NAMES = ["^a.*$", "*", 'say "hi"', "order", "a = b", "$rows", "{x}"]
parametrize_settings = pytest.mark.parametrize(
    "options",
    [
        {},
        {"method": "id3"},
        {"branching": "multiway", "prune": False},
        {"branching": "binary", "prune": False},
        {"branching": "binary", "missing": "value"},
    ],
    ids=str,
)


def predict_three_ways(tree, rows):
    """Assert that `predict`, `expression` and `sql` agree, and return the predictions."""
    predicted = tree.predict(rows)["prediction"].to_list()
    assert rows.select(tree.expression()).to_series().to_list() == predicted
    with duckdb.connect() as connection:
        connection.register("t", rows.to_arrow())
        assert [
            row[0] for row in connection.sql(f"select {tree.sql()} from t").fetchall()
        ] == predicted
    return predicted


@parametrize_settings
@pytest.mark.parametrize("null_rate", [0, 0.15])
def test_predict_polars_and_sql_agree_on_missing_and_unseen_values(options, null_rate):
    tree = ppdm.trees.fit(make_noisy_table(1, null_rate=null_rate), target="y", **options)
    test_rows = make_noisy_table(2, 300, null_rate=0.3)
    unseen_rows = test_rows.with_columns(
        pl.col("a", "b").fill_null("new"), pl.col("x").fill_null(np.nan)
    )
    assert predict_three_ways(tree, unseen_rows) == predict_three_ways(tree, test_rows)
    assert None not in predict_three_ways(tree, test_rows.with_columns(x=pl.col("x") * np.inf))


@pytest.mark.parametrize(
    ("training_values", "test_values"),
    [
        (["yes", "no"], [True, False]),
        (["True", "False"], [True, False]),
        ([True, False], ["TRUE", "FALSE"]),
        ([1, 2], [1.0, 2.0]),
        ([1.0, 2.0], [1, 2]),
    ],
)
def test_categories_match_after_type_inference(training_values, test_values):
    rows = pl.DataFrame({"x": training_values * 4, "y": ["a", "b"] * 4})
    tree = ppdm.trees.fit(rows, target="y", categorical="x")
    assert predict_three_ways(tree, pl.DataFrame({"x": test_values})) == ["a", "b"]


@parametrize_settings
def test_rule_counts_match_rows_selected_by_rule_text(options):
    rows = make_noisy_table(3, 300)
    tree = ppdm.trees.fit(rows, target="y", **options)
    predicted = tree.predict(rows)
    for text, label, count, size, *_ in tree.rules().rows():
        matching_rows = predicted.filter(parse_rule(text).match_rows(rows))
        assert (matching_rows.height, (matching_rows["y"] == label).sum()) == (size, count)
        assert (matching_rows["prediction"] == label).all()
    assert tree.rules()["condition_count"].sum() == rows.height


@pytest.mark.parametrize("name", SPECIAL_NAMES)
def test_special_characters_round_trip_in_names_and_values(name, tmp_path):
    rows = pl.DataFrame({name: SPECIAL_VALUES * 3, "the class": SPECIAL_VALUES[::-1] * 3})
    ppdm.trees.fit(rows, target="the class").save(tmp_path / "tree.json")
    tree = ppdm.trees.load(tmp_path / "tree.json")
    assert predict_three_ways(tree, rows) == rows["the class"].to_list()
    parsed = [parse_rule(text) for text in tree.rules()["rule"]]
    assert {(rule.conditions[0][:3], rule.label) for rule in parsed} == {
        ((name, "=", (value,)), label) for value, label in rows.rows()
    }


@pytest.mark.parametrize(
    "column",
    [
        pl.Series([0.1, 0.30000000000000004, 1e-7, 1e22]),
        pl.Series([0.1, 0.2, 0.3, 0.7], dtype=pl.Float32),
        pl.Series([Decimal("0.07"), Decimal("1.15"), Decimal("8.11"), Decimal("19.99")]),
        pl.Series([date(2020, 1, day) for day in range(1, 5)]),
        pl.Series(list("abcd"), dtype=pl.Enum(list("dcbaz"))),
        pl.Series([-np.inf, -0.0, 1.0, np.inf]).clip(lower_bound=-5),
        pl.Series([True, False, None, False]),
    ],
    ids=lambda column: str(column.dtype),
)
@pytest.mark.parametrize("labels", [[1, 2, 3, 2], [True, False, True, False], [0.1, 2.5, 0.1, 2.5]])
def test_fit_and_predict_support_every_dtype(column, labels):
    rows = pl.DataFrame({"x": column, "y": labels})
    assert predict_three_ways(ppdm.trees.fit(rows, target="y", method="id3"), rows) == labels


def test_tree_of_max_depth_compiles_to_expressions():
    rows = pl.DataFrame({"x": range(120), "y": [0, 1] * 60})
    tree = ppdm.trees.fit(rows, target="y", method="id3", max_depth=100)
    assert len(set(predict_three_ways(tree, rows))) == 2


def test_single_leaf_predicts_every_row():
    tree = ppdm.trees.fit(GOLF.with_columns(play=pl.lit("yes")), target="play")
    assert predict_three_ways(tree, GOLF) == ["yes"] * 14
    assert str(tree) == "yes (14 of 14)"


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (GOLF.drop("windy"), 'no column "windy"'),
        (GOLF.with_columns(humidity=pl.lit("high")), 'expects numbers in the column "humidity"'),
        (GOLF.with_columns(prediction=1), "Give another name"),
    ],
)
def test_predict_rejects_incompatible_table(rows, message):
    with pytest.raises(ppdm.PpdmError, match=message):
        ppdm.trees.fit(GOLF, target="play").predict(rows)


def test_load_reads_format_version_1():
    tree = ppdm.trees.load(VERSION_1_FILE)
    assert tree.rules()["rule"].to_list() == GOLF_RULES
    assert predict_three_ways(tree, GOLF) == GOLF["play"].to_list()


@pytest.mark.parametrize(
    ("corrupt", "message"),
    [
        (lambda saved: saved.update(version=2), "newer ppdm-duck"),
        (lambda saved: saved.clear(), "not a valid saved tree"),
        (lambda saved: saved["nodes"].pop(), "not a valid saved tree"),
        (lambda saved: saved["nodes"][1].update(label=9), "not a valid saved tree"),
        (lambda saved: saved["nodes"][0]["split"].update(default=9), "not a valid saved tree"),
    ],
)
def test_load_rejects_invalid_files(corrupt, message, tmp_path):
    saved = json.loads(VERSION_1_FILE.read_text())
    corrupt(saved)
    (tmp_path / "tree.json").write_text(json.dumps(saved))
    with pytest.raises(ppdm.DataError, match=message):
        ppdm.trees.load(tmp_path / "tree.json")


def test_plot_collapses_large_tree_without_overlap_or_clipping():
    tree = ppdm.trees.fit(
        make_noisy_table(0, 3000).rename({"a": r"$\nope$"}), target="y", method="id3"
    )
    figure = tree.plot(max_leaves=25)
    figure.savefig(BytesIO())
    texts = [text for text in figure.axes[0].texts if text.get_text()]
    boxes = [text.get_window_extent() for text in texts]
    assert tree.rules().height > 100
    assert 20 <= sum(text.get_bbox_patch() is not None for text in texts) <= 25
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)
    assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners())


def test_plot_renders_in_notebook_without_pyplot():
    assert ppdm.trees.fit(GOLF, target="play").plot()._repr_png_().startswith(b"\x89PNG")
