"""Multi-party fitting returns the tree of the pooled rows, and discloses nothing else."""

import polars as pl
import pytest

import ppdm_duck as ppdm
from ppdm_duck.parties.trees import splitter
from ppdm_duck.trees.grower import OpaqueSplit
from tests.parties.helpers import assert_messages_uniform, pop_message_sizes, run_over_tls
from tests.trees.examples import GOLF, make_noisy_table

VALUES = {"a": list("012"), "b": list("0123"), "y": [0, 1, 2]}
CUTS = {"x": [0.5, 1.5, 3]}


def fit_pooled(rows, **options):
    options = {"min_node": 5, "values": VALUES, "cuts": CUTS} | options
    return ppdm.trees.fit(rows, target="y", method="id3", **options)


def fit_horizontal(rows, site_count, **options):
    sites = [rows[index::site_count] for index in range(site_count)]
    return ppdm.parties.tree(sites, target="y", **{"values": VALUES, "cuts": CUTS} | options)


def split_columns(rows, *groups):
    rows = rows.with_row_index("id")
    return {f"site {index + 1}": rows.select("id", *names) for index, names in enumerate(groups)}


def fit_vertical(sites, **options):
    return ppdm.parties.vertical_tree(sites, on="id", target="y", cuts=CUTS, **options)


def get_splits_and_labels(tree):
    return [node.split or node.label for node in tree.nodes]


@pytest.mark.parametrize(
    ("site_count", "reveal", "options"),
    [
        (2, "tree", {}),
        (3, "tree", {"max_depth": 2}),
        (5, "tree", {"min_node": 20}),
        (3, "totals", {}),
        (4, "totals", {"criterion": "gain_ratio", "max_depth": 3}),
        (5, "totals", {"criterion": "c4.5", "min_node": 20}),
    ],
)
def test_horizontal_tree_equals_pooled_tree(site_count, reveal, options, monkeypatch):
    monkeypatch.setattr(splitter, "_COUNTS_PER_BATCH", 1000)
    rows = make_noisy_table(site_count, 300)
    tree = fit_horizontal(rows, site_count, reveal=reveal, **options).tree
    assert get_splits_and_labels(tree) == get_splits_and_labels(fit_pooled(rows, **options))
    assert all(node.counts is None for node in tree.nodes)


def test_tree_infers_values_with_reordered_columns_and_empty_site():
    sites = [GOLF[:9], GOLF[9:, ::-1], GOLF[:0]]
    result = ppdm.parties.tree(sites, target="play")
    assert result.tree.predict(GOLF)["prediction"].equals(GOLF["play"], check_names=False)
    assert "taken from the tables" in result.learned["site 1"]
    unseen_row = GOLF[:1].with_columns(outlook=pl.lit("fog"))
    assert result.tree.predict(unseen_row)["prediction"].to_list() == ["yes"]  # the majority class


@pytest.mark.parametrize("groups", [("ya", "bx"), ("ab", "xy"), ("a", "b", "xy"), ("y", "a", "bx")])
def test_vertical_parts_and_predictions_match_pooled_tree(groups):
    def make_sampled_sites(rows):
        """Return sites that each have a shuffled sample of the keys, and their left join."""
        parts = enumerate(split_columns(rows, *groups).items())
        sites = {name: part.sample(fraction=0.9, shuffle=True, seed=n) for n, (name, part) in parts}
        [joined] = (part for part in sites.values() if "y" in part.columns)
        for part in (part for part in sites.values() if "y" not in part.columns):
            joined = joined.join(part, on="id", how="left", maintain_order="left")
        return sites, joined.select(*"".join(groups))

    sites, joined = make_sampled_sites(make_noisy_table(1, 200))
    parts, expected = fit_vertical(sites, max_depth=4).parts, fit_pooled(joined, max_depth=4)
    for name, part in parts.items():
        for node, expected_node in zip(part.nodes, expected.nodes, strict=True):
            if expected_node.split is None:
                assert node == (
                    None,
                    expected_node.label if "y" in sites[name].columns else None,
                    None,
                )
            elif (
                column_name := expected.schema.attributes[expected_node.split.attribute].name
            ) in sites[name]:
                assert part.schema.attributes[node.split.attribute].name == column_name
                assert node.split[1:] == expected_node.split[1:]
            else:
                assert isinstance(node.split, OpaqueSplit)
                assert column_name in sites[node.split.owner]
    sites, joined = make_sampled_sites(
        make_noisy_table(2, 90).with_columns(pl.col("b").replace("3", "unseen"))
    )
    predictions = ppdm.parties.predict(sites, on="id", parts=parts).rows
    assert predictions["prediction"].equals(expected.predict(joined)["prediction"])


@pytest.mark.parametrize("job", ["tree", "totals", "vertical"])
def test_messages_outside_open_are_uniform(job, message_log):
    rows = make_noisy_table(0, 200)
    if job == "vertical":
        sites = split_columns(rows, "a", "by", "x")
        ppdm.parties.predict(sites, on="id", parts=fit_vertical(sites, max_depth=2).parts)
    else:
        fit_horizontal(rows, 3, reveal=job, max_depth=2)
    assert_messages_uniform(message_log)


def test_only_tree_is_opened_and_small_nodes_open_no_counts():
    result = fit_horizontal(make_noisy_table(0), 2)
    values = [
        count
        for description, count, _ in result.opened
        if "order of the columns" not in description
    ]
    assert sum(values) == len(result.tree.nodes) + len(result.tree.list_leaves())
    opened = fit_horizontal(make_noisy_table(0, 60), 3, reveal="totals", min_node=60).opened
    assert [
        (count, site) for description, count, site in opened if "pooled counts" in description
    ] == [
        (4 * 3, "site 1"),
        (5 * 3, "site 2"),
        (5 * 3, "site 3"),
    ]


def test_message_sizes_depend_only_on_public_values(message_log):
    rows, sizes = make_noisy_table(0, 100), []
    for table in (rows, pl.concat([rows] * 7).sort("y")):
        fit_horizontal(table, 2, max_depth=1)
        sizes.append(pop_message_sizes(message_log))
    for shift in (0, 10):  # changes the number of common keys
        sites = split_columns(rows.with_columns(y="a"), "ya", "bx")
        sites["site 2"] = sites["site 2"].with_columns(pl.col("id") + shift)
        fit_vertical(sites, max_depth=1)
        sizes.append(pop_message_sizes(message_log))
    assert sizes[0] == sizes[1]
    assert sizes[2] == sizes[3]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"reveal": "totals"}, "requires at least 3 sites; got 2"),
        ({"criterion": "c4.5"}, "requires reveal='totals'"),
        ({"min_node": 4}, "at least 5 rows; got 4"),
        ({"values": {"a": ["0", "1"]}}, "not in its list"),
        ({"cuts": {"x": 3}}, "list of at most"),
        ({"ignore": "y"}, "cannot be ignored"),
    ],
)
def test_tree_rejects_invalid_terms(options, message):
    with pytest.raises(ppdm.PpdmError, match=message):
        fit_horizontal(make_noisy_table(0), 2, **options)


def test_tree_functions_reject_invalid_tables():
    rows = make_noisy_table(0, 30)
    with pytest.raises(ppdm.DataError, match='site 1 and site 2 has a column "b"'):
        ppdm.parties.tree([rows, rows.drop("b")], target="y")
    with pytest.raises(ppdm.DataError, match='no column "y"'):
        ppdm.parties.tree([rows, rows.drop("y")], target="y")
    with pytest.raises(ppdm.DataError, match='"x" has different types'):
        ppdm.parties.tree([rows, rows.cast({"x": pl.String})], target="y")
    for groups in (("a", "x"), ("ay", "xy")):
        with pytest.raises(ppdm.DataError, match="Exactly one site"):
            fit_vertical(split_columns(rows, *groups))
    with pytest.raises(ppdm.DataError, match="repeated key"):
        fit_vertical([pl.concat([part, part]) for part in split_columns(rows, "ay", "x").values()])
    sites = split_columns(rows, "ay", "bx")
    parts = fit_vertical(sites, max_depth=1).parts | {
        "site 2": fit_vertical(sites, min_node=99).parts["site 2"]
    }
    with pytest.raises(ppdm.DataError, match="do not belong to one tree"):
        ppdm.parties.predict(sites, on="id", parts=parts)


def test_tree_jobs_over_tls_match_pooled_tree(tmp_path):
    rows, terms = make_noisy_table(3), 'target = "y"\nmax_depth = 2\n'
    expected = fit_pooled(rows, max_depth=2)
    public_lists = (
        "values = {y = [0, 1, 2], b = [0, 1, 2, 3], a = [0, 1, 2]}\ncuts.x = [0.5, 1.5, 3]"
    )
    outputs = run_over_tls(
        tmp_path, "tree", terms + public_lists, {"a": rows[:40], "b": rows[40:, ::-1]}
    )
    assert "Opened to all sites: the split of each node" in outputs["b"]
    assert get_splits_and_labels(
        ppdm.trees.load(tmp_path / "b-tree.json")
    ) == get_splits_and_labels(expected)

    sites = dict(zip("ab", split_columns(rows, "ax", "by").values(), strict=True))
    run_over_tls(tmp_path, "vertical_tree", terms, sites, 'on = "id"')
    run_over_tls(tmp_path, "predict", "", sites, 'on = "id"')
    expected = fit_pooled(rows, max_depth=2, cuts={"x": [n / 2 for n in range(8)]}).predict(rows)
    assert pl.read_csv(tmp_path / "b-predictions.csv")["prediction"].equals(expected["prediction"])
    assert not (tmp_path / "a-predictions.csv").exists()
