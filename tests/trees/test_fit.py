from collections import Counter
from math import log2

import numpy as np
import polars as pl
import pytest
from sklearn.datasets import load_iris, load_wine
from sklearn.tree import DecisionTreeClassifier

import ppdm_duck as ppdm
from ppdm_duck.trees import local
from tests.trees.examples import GOLF, GOLF_RULES, make_loans_table, make_noisy_table

VALUES = {"a": ["2", "0", "1"], "b": ["0", "1", "2", "3", "unused"], "y": [2, 1, 0]}
CUTS = {"x": [0.25, 1.0, 1.25, 2.0, 3.0]}


def compute_entropy(items):
    return -sum(count / len(items) * log2(count / len(items)) for count in Counter(items).values())


def fit_naive_tree(rows, criterion, min_node, depth, parent_label=None):
    """Fit ID3 recursively on `VALUES` and `CUTS`, with a last branch for missing values."""
    labels = [row["y"] for row in rows]
    label = max(VALUES["y"], key=labels.count) if rows else parent_label
    candidates = [(name, None) for name in "ab"] + [("x", cut) for cut in CUTS["x"]]
    best, best_merit = None, 0
    for name, cut in candidates if len(rows) >= min_node and depth else []:
        keys = [*(VALUES[name] if cut is None else [False, True]), None]
        row_keys = [
            row[name] if cut is None or row[name] is None else row[name] > cut for row in rows
        ]
        partitions = [
            [row for row, row_key in zip(rows, row_keys, strict=True) if row_key == key]
            for key in keys
        ]
        gain = compute_entropy(labels) - sum(
            len(partition) / len(rows) * compute_entropy([row["y"] for row in partition])
            for partition in partitions
        )
        merit = gain if criterion == "gain" or gain < 1e-9 else gain / compute_entropy(row_keys)
        if merit > best_merit + 1e-9:
            best, best_merit = (name, cut, partitions), merit
    if best is None:
        return label
    return *best[:2], [
        fit_naive_tree(partition, criterion, min_node, depth - 1, label) for partition in best[2]
    ]


def to_nested_tuples(tree, node_index=0):
    split, label, _ = tree.nodes[node_index]
    if split is None:
        return tree.schema.classes[label]
    attribute = tree.schema.attributes[split.attribute]
    first_child = 1 + sum(node.split.branches for node in tree.nodes[:node_index] if node.split)
    cut = None if split.pivot is None else attribute.cuts[split.pivot]
    return (
        attribute.name,
        cut,
        [to_nested_tuples(tree, first_child + branch) for branch in range(split.branches)],
    )


def test_c45_fits_textbook_golf_tree():
    rules = ppdm.trees.fit(GOLF, target="play").rules()
    assert rules["rule"].to_list() == GOLF_RULES
    assert rules["count"].to_list() == [4, 3, 2, 2, 3]


def test_id3_fits_textbook_tree_on_categories():
    rows = GOLF.with_columns(humidity=pl.col("humidity") > 75).drop("temperature")
    rules = ppdm.trees.fit(rows, target="play", method="id3").rules()["rule"].to_list()
    assert rules[:3] == GOLF_RULES[:3]
    assert rules[3:] == [
        "outlook = sunny, humidity = false => yes",
        "outlook = sunny, humidity = true => no",
    ]


@pytest.mark.parametrize("criterion", ["gain", "gain_ratio"])
@pytest.mark.parametrize("seed", range(8))
def test_id3_with_public_schema_matches_naive_implementation(seed, criterion):
    rows, min_node, depth = make_noisy_table(seed), 2 + 3 * (seed % 3), 2 + seed % 4
    options = {"criterion": criterion, "min_node": min_node, "max_depth": depth}
    tree = ppdm.trees.fit(rows, target="y", method="id3", values=VALUES, cuts=CUTS, **options)
    assert to_nested_tuples(tree) == fit_naive_tree(rows.to_dicts(), criterion, min_node, depth)


@pytest.mark.parametrize("load", [load_iris, load_wine])
def test_numeric_splits_match_scikit_learn(load):
    features, labels = load(return_X_y=True)
    sklearn_tree = DecisionTreeClassifier(criterion="entropy", max_depth=2).fit(features, labels)
    rows = pl.DataFrame(features).with_columns(y=labels)
    tree = ppdm.trees.fit(rows, target="y", method="id3", max_depth=2)
    sizes = sorted(Counter(sklearn_tree.apply(features)).values())
    assert tree.rules()["condition_count"].sort().to_list() == sizes


@pytest.mark.parametrize("seed", range(3))
def test_tree_is_independent_of_row_order_and_deduplication(seed, monkeypatch):
    rows = make_noisy_table(seed, 600)
    tree = ppdm.trees.fit(rows, target="y")
    monkeypatch.setattr(local, "_MIN_ROWS_TO_DEDUPLICATE", 1)
    monkeypatch.setattr(local, "_COUNTS_PER_BATCH", 100)
    assert ppdm.trees.fit(rows.sample(fraction=1, shuffle=True, seed=1), target="y") == tree


def test_pruning_removes_noise_and_keeps_signal():
    rng = np.random.default_rng(0)
    rows = pl.DataFrame(rng.integers(0, 3, (2000, 5)).astype(str), schema=list("abcde"))
    rows = rows.with_columns(y=(rows["a"] == "0").to_numpy() ^ (rng.random(2000) < 0.05))
    assert ppdm.trees.fit(rows, target="y", prune=False).rules().height > 50
    assert ppdm.trees.fit(rows, target="y").rules()["rule"].to_list() == [
        "a = 0 => true",
        "a = 1 | 2 => false",
    ]


def test_best_branching_selects_binary_when_it_has_fewer_rules():
    counts = {
        branching: ppdm.trees.fit(make_loans_table(), target="loan", branching=branching)
        .rules()
        .height
        for branching in ("best", "binary", "multiway")
    }
    assert counts == {"best": 4, "binary": 4, "multiway": 7}


def test_missing_values_lower_column_gain():
    rows = pl.DataFrame(
        {"a": ["p", None, None, "q"] * 5, "b": list("ppqq") * 5, "y": [0, 0, 1, 1] * 5}
    )
    assert ppdm.trees.fit(rows, target="y").rules()["rule"][0] == "b = p => 0"


def test_fit_skips_rows_without_class():
    rows = pl.concat([GOLF, GOLF.with_columns(play=None)], how="vertical_relaxed")
    assert ppdm.trees.fit(rows, target="play") == ppdm.trees.fit(GOLF, target="play")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "plai"}, 'no column "plai". Its columns are: "outlook"'),
        ({"method": "cart"}, "Choose one of"),
        ({"min_node": 0}, "at least 1"),
        ({"max_depth": 101}, "at most 100"),
        ({"ignore": "play"}, "cannot be ignored"),
        ({"values": {"outlook": ["sunny", "rain"]}}, '4 rows have a value of "outlook"'),
        ({"values": {"play": ["yes"]}}, '5 rows have a value of "play"'),
        ({"values": {"outlook": ["rain", "rain"]}}, "distinct values"),
        ({"cuts": {"outlook": [1]}}, "Convert it to numbers"),
        ({"cuts": {"humidity": ["high"]}}, "finite numbers"),
        ({"names": ["a"]}, "without a header"),
    ],
)
def test_fit_rejects_invalid_options(options, message):
    with pytest.raises(ppdm.PpdmError, match=message):
        ppdm.trees.fit(GOLF, **{"target": "play"} | options)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (GOLF.clear(), "requires a row with a class"),
        (GOLF.select("play"), "requires a row with a class"),
        (GOLF.with_columns(tags=pl.lit(["a"])), "leave it out with ignore"),
        (pl.DataFrame({"id": np.arange(6000).astype(str), "play": 1}), "if it is an id"),
    ],
)
def test_fit_rejects_unusable_tables(rows, message):
    with pytest.raises(ppdm.PpdmError, match=message):
        ppdm.trees.fit(rows, target="play")
