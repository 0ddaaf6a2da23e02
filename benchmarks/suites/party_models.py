"""Trees and mixtures across sites, compared with the same models of the pooled rows."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import mkdtemp

import numpy as np
import polars as pl
from sklearn.mixture import GaussianMixture

import ppdm_duck as ppdm
from benchmarks.report import Metric, Row, Table
from benchmarks.settings import Settings
from benchmarks.sites import write_job
from benchmarks.suites.parties import launch_parties
from benchmarks.timing import time_call

TARGETS = {"car": "class", "nursery": "class", "mushrooms": "type"}
HORIZONTAL_CASES = [(2, "tree"), (3, "tree"), (5, "tree"), (3, "totals"), (5, "totals")]
MEANS = {"x": [0, 3, 1], "y": [0, 1, 4]}
require_zero = partial(Metric, max_target=0, template="{:,}")


def run_suite(settings: Settings) -> Iterator[Table]:
    note = 'In one process, beside `fit(method="id3", min_node=5)` on the pooled rows.'
    tables = {name: read_dataset(settings.data_directory, name) for name in TARGETS}
    rows = [
        measure_horizontal_tree(name, table, *case)
        for name, table in tables.items()
        for case in HORIZONTAL_CASES
    ]
    yield Table("Trees across sites, by rows", note, rows)
    rows = [measure_vertical_tree(name, table) for name, table in tables.items()]
    yield Table("Trees across two sites, by columns", note, rows)
    note = "Three sites in one process, beside scikit-learn from the same start."
    yield Table(
        "Mixtures across sites",
        note,
        [measure_mixture(row_count) for row_count in (30_000, 300_000)],
    )
    note = "Three processes over TLS on loopback, with trees of depth 3. Seconds include start-up."
    rows = [
        row
        for row_count in (3_000, 30_000)
        for row in measure_deployments(settings.scratch_directory, row_count)
    ]
    yield Table("Models through `ppdm party run`", note, rows)


def read_dataset(data: Path, name: str) -> pl.DataFrame:
    return pl.read_csv(data / f"{name}.csv", infer_schema=False)


def fit_pooled(rows: pl.DataFrame, target: str) -> ppdm.trees.Tree:
    return ppdm.trees.fit(rows, target=target, method="id3", min_node=5)


def measure_horizontal_tree(name: str, rows: pl.DataFrame, site_count: int, reveal: str) -> Row:
    sites, target = list(rows.iter_slices(-(-rows.height // site_count))), TARGETS[name]
    seconds, result = time_call(lambda: ppdm.parties.tree(sites, target=target, reveal=reveal))
    actual, expected = (
        {(index, node.split or node.label) for index, node in enumerate(tree.nodes)}
        for tree in (result.tree, fit_pooled(rows, target))
    )
    return {
        "Case": f"{name}, {site_count} sites, {reveal}",
        "Nodes": len(actual),
        "Nodes that differ": require_zero(len(actual ^ expected)),
        "MB sent": result.sent_bytes / 1e6,
        "Seconds": seconds,
    }


def measure_vertical_tree(name: str, rows: pl.DataFrame) -> Row:
    half, keyed = rows.width // 2, rows.with_row_index("id")
    sites = [keyed.select("id", *names) for names in (rows.columns[:half], rows.columns[half:])]
    seconds, result = time_call(
        lambda: ppdm.parties.vertical_tree(sites, on="id", target=TARGETS[name])
    )
    output = ppdm.parties.predict(sites, on="id", parts=result.parts)
    expected = fit_pooled(rows, TARGETS[name])
    differs = output.rows["prediction"] != expected.predict(rows)["prediction"]
    return {
        "Case": name,
        "Nodes": len(result.parts["site 1"].nodes),
        "Pooled nodes": len(expected.nodes),
        "Predictions that differ": require_zero(differs.sum()),
        "MB to grow": result.sent_bytes / 1e6,
        "MB to predict": output.sent_bytes / 1e6,
        "Seconds to grow": seconds,
    }


def make_blobs(row_count: int) -> pl.DataFrame:
    rng = np.random.default_rng(0)
    labels = rng.integers(0, 3, row_count)
    x, y = (np.array([[0, 0], [5, 1], [1, 5]])[labels] + rng.normal(size=(row_count, 2))).T
    return pl.DataFrame({"x": x, "y": y, "label": labels})


def measure_mixture(row_count: int) -> Row:
    rows = make_blobs(row_count).drop("label")
    points, sites = rows.to_numpy(), [rows[n::3] for n in range(3)]
    sklearn_model = GaussianMixture(
        3,
        means_init=np.array(list(MEANS.values())).T,
        weights_init=[1 / 3] * 3,
        precisions_init=[np.linalg.inv(np.cov(points.T, bias=True) + 1e-6 * np.eye(2))] * 3,
        init_params="random_from_data",
    )
    seconds, output = time_call(lambda: ppdm.parties.mixture(sites, means=MEANS))
    sklearn_seconds, _ = time_call(lambda: sklearn_model.fit(points))
    max_difference = max(
        abs(getattr(output.mixture, name) - getattr(sklearn_model, f"{name}_")).max()
        for name in ("weights", "means", "covariances")
    )
    return {
        "Case": f"{row_count:,} rows",
        "Rounds": output.rounds,
        "Largest difference": Metric(max_difference, max_target=1e-9, template="{:.0e}"),
        "MB sent": output.sent_bytes / 1e6,
        "Seconds": seconds,
        "scikit-learn, pooled": sklearn_seconds,
    }


def measure_deployments(scratch: Path, row_count: int) -> Iterator[Row]:
    rows, directory = make_blobs(row_count), Path(mkdtemp(dir=scratch))
    stores = {name: rows[n::3] for n, name in enumerate("abc")}
    keyed = rows.with_row_index("id")
    shops = {"a": keyed.select("id", "x", "label"), "b": keyed.select("id", "y")}
    tree_terms = 'target = "label"\nmax_depth = 3\n'
    public_lists = f"values.label = [0, 1, 2]\ncuts.x = {[*range(6)]}\ncuts.y = {[*range(6)]}"
    for job in [
        ("tree", tree_terms + public_lists, stores),
        ("vertical_tree", tree_terms, shops, 'on = "id"'),
        ("predict", "", shops, 'on = "id"'),
        ("mixture", "\n".join(f"means.{name} = {means}" for name, means in MEANS.items()), stores),
    ]:
        processes = launch_parties(write_job(directory, *job), list(job[2]))
        yield {
            "Case": f"{job[0]}, {row_count:,} rows",
            "Seconds": max(process.seconds for process in processes),
            "Peak of a party, GiB": max(process.peak_bytes for process in processes) / 2**30,
        }
