"""Splitters that return less information than `LocalSplitter` does."""

import numpy as np
import polars as pl
import pytest

import ppdm_duck as ppdm
from ppdm_duck.trees.grower import Node, OpaqueSplit, Splitter, grow_nodes
from ppdm_duck.trees.pruning import prune_nodes
from ppdm_duck.trees.schema import Attribute, FeatureSchema, infer_schema
from ppdm_duck.trees.scoring import score_attribute, select_best_splits
from ppdm_duck.trees.settings import Settings
from tests.trees.examples import GOLF, make_noisy_table

PUBLIC_SCHEMA = {
    "values": {"a": list("012"), "b": list("0123"), "y": [0, 1, 2]},
    "cuts": {"x": [1, 2]},
}


class PooledSplitter(Splitter):
    """Sums the counts of several sites, and returns only splits and leaf labels."""

    def __init__(self, sites, schema, settings):
        self.sites = [schema.encode(site) for site in sites]
        self.attributes, self.settings = schema.attributes, settings

    def split_level(self, level):
        self.masks = [
            [self.select_rows(site, parent, branch, level) for site in range(len(self.sites))]
            for parent, branch in zip(level.parents, level.branches, strict=True)
        ]
        tables = [
            self.count_classes(attribute_index) for attribute_index in range(len(self.attributes))
        ]
        scores = [
            score_attribute(table, attribute, self.settings)
            for table, attribute in zip(tables, self.attributes, strict=True)
        ]
        self.splits = select_best_splits(scores, self.attributes, self.settings)
        return [
            Node(split)
            if split and level.may_split and totals.sum() >= self.settings.min_node
            else Node(label=int(totals.argmax()))
            for split, totals in zip(self.splits, tables[0].sum(axis=1), strict=True)
        ]

    def select_rows(self, site, parent, branch, level):
        codes, _ = self.sites[site]
        if not level.depth:
            return np.ones(len(codes), bool)
        split = self.splits[parent]
        branch_by_code = split.map_codes_to_branches(self.attributes[split.attribute])
        return self.masks[parent][site] & (branch_by_code[codes[:, split.attribute]] == branch)

    def count_classes(self, attribute_index):
        counts = np.zeros((len(self.masks), self.attributes[attribute_index].missing_code + 1, 3))
        for node, masks in enumerate(self.masks):
            for (codes, labels), mask in zip(self.sites, masks, strict=True):
                np.add.at(counts[node], (codes[mask, attribute_index], labels[mask]), 1)
        return counts


class OpaqueSplitter(Splitter):
    def split_level(self, level):
        if not level.depth:
            return [Node(OpaqueSplit("bank", 7, 2))]
        return [Node(label=int(branch)) for branch in level.branches]


def test_splitter_without_counts_grows_same_tree_without_measures(tmp_path):
    rows, options = make_noisy_table(0, 400), {"min_node": 10, "max_depth": 3}
    schema = infer_schema(rows, "y", **PUBLIC_SCHEMA)
    splitter = PooledSplitter(
        [rows[:150], rows[150:]], schema, Settings.from_method("id3", **options)
    )
    tree = ppdm.trees.Tree(schema, tuple(prune_nodes(grow_nodes(splitter, max_depth=3))))
    local_tree = ppdm.trees.fit(rows, target="y", method="id3", **options, **PUBLIC_SCHEMA)
    assert [node.split for node in tree.nodes] == [node.split for node in local_tree.nodes]
    assert tree.predict(rows).equals(local_tree.predict(rows))
    assert tree.rules().columns == ["rule", "label"]
    assert set(local_tree.rules()["rule"]) <= set(tree.rules()["rule"])
    tree.save(tmp_path / "tree.json")
    assert ppdm.trees.load(tmp_path / "tree.json") == tree


def test_opaque_split_prints_and_saves_but_cannot_predict(tmp_path):
    tree = ppdm.trees.Tree(
        FeatureSchema((), "y", ("no", "yes")), tuple(grow_nodes(OpaqueSplitter(), max_depth=5))
    )
    assert tree.rules()["rule"].to_list() == ["bank #7 = 0 => no", "bank #7 = 1 => yes"]
    assert str(tree) == "bank #7 = 0: no\nbank #7 = 1: yes"
    tree.save(tmp_path / "tree.json")
    assert ppdm.trees.load(tmp_path / "tree.json") == tree
    for operation in (tree.sql, tree.expression, lambda: tree.predict(pl.DataFrame({"a": [1]}))):
        with pytest.raises(ppdm.OptionError, match='Only the site "bank"'):
            operation()


def test_gain_and_gain_ratio_match_textbook():
    outlook = Attribute("outlook", ("overcast", "rain", "sunny"))
    codes, labels = FeatureSchema((outlook,), "play", ("no", "yes")).encode(GOLF)
    counts = np.zeros((2, 4, 2))
    np.add.at(counts[0], (codes[:, 0], labels), 1)
    scores = score_attribute(counts, outlook, Settings())
    assert scores.gain == pytest.approx([0.247, 0], abs=1e-3)
    assert scores.gain_ratio == pytest.approx([0.156, 0], abs=1e-3)
