"""Accuracy of reconstruction on real data, and time through each interface at two sizes."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from random import Random
from typing import Any

import polars as pl

import ppdm_duck as ppdm
from benchmarks import store
from benchmarks.comparison import TIMING_NOTE
from benchmarks.report import Metric, Row, Table
from benchmarks.settings import Settings
from benchmarks.suites.randomizing import Timings, build_growth_rows, time_interfaces

GROCERIES = "groceries.csv"
RECONSTRUCTION_CASES = [
    (GROCERIES, 0.01),
    (GROCERIES, 0.002),
    ("retail.dat", 0.005),
    ("mushroom.dat", 0.35),
    ("chess.dat", 0.88),
]
HIDING_CASES = [
    (GROCERIES, 0.01, 5),
    (GROCERIES, 0.01, 20),
    ("retail.dat", 0.005, 20),
    (*RECONSTRUCTION_CASES[3], 5),
]
ROW_COUNT, STORE_SUPPORT = 1_000_000, 0.005


def run_suite(settings: Settings) -> Iterator[Table]:
    note = "From the frequent itemsets alone. Errors are relative to the counts."
    yield Table(
        "Reconstructed tables",
        note,
        [
            measure_reconstruction(settings.data_directory / file, min_support)
            for file, min_support in RECONSTRUCTION_CASES
        ],
    )
    note = (
        "Secrets are drawn with seed 0 from the frequent itemsets of two or three items. Kept "
        "itemsets are non-sensitive, still frequent, and within 10% of their support."
    )
    rows = [measure_hiding(settings.data_directory / file, *case) for file, *case in HIDING_CASES]
    yield Table("Hiding by reconstruction", note, rows)
    note = (
        f"A generated store of {ROW_COUNT:,} lines, and a tenth of that, at support "
        f"{STORE_SUPPORT}. Commands include start-up and file I/O. All interfaces agree. "
        f"{TIMING_NOTE}"
    )
    timings = (
        _time_jobs(row_count, settings.scratch_directory)
        for row_count in (ROW_COUNT // 10, ROW_COUNT)
    )
    yield Table("Reconstruction through each interface", note, list(build_growth_rows(*timings)))


def measure_reconstruction(file: Path, min_support: float) -> Row:
    itemsets = ppdm.itemsets(file, layout="lines", min_support=min_support)
    reconstruction = ppdm.reconstruct(itemsets, min_support=min_support)
    return {
        "Case": f"{file.stem} at {min_support:.1%}",
        "Itemsets": itemsets.height,
        "Exact": f"{(reconstruction.errors['error'] == 0).mean():.1%}",
        "Mean error": f"{reconstruction.mean_error:.2%}",
        "Largest": f"{reconstruction.max_error:.1%}",
        "Ghosts": reconstruction.ghost_count,
    }


def measure_hiding(file: Path, min_support: float, secret_count: int) -> Row:
    options: dict[str, Any] = {"layout": "lines", "min_support": min_support}
    secrets, original_itemsets = (
        _sample_secrets(file, secret_count, **options),
        ppdm.itemsets(file, **options),
    )
    release = ppdm.hide(file, secrets, method="reconstruct", **options)
    joined = original_itemsets.join(ppdm.itemsets(release.data, min_support=min_support), "itemset")
    is_close = (joined["support_right"] / joined["support"] - 1).abs() <= 0.1
    damage = release.audit.itemset_damage
    return {
        "Case": f"{file.stem} at {min_support:.1%}",
        "Secrets": secret_count,
        "Exposed": Metric(release.audit.hiding_failure, max_target=0, template="{:.0%}"),
        "Non-sensitive": damage.innocent_count,
        "Kept": Metric(is_close.sum() / damage.innocent_count, min_target=0.95, template="{:.1%}"),
        "Lost": damage.lost_count,
        "Ghosts": damage.ghost_count,
        "Lost by search": ppdm.hide(file, secrets, **options).audit.itemset_damage.lost_count,
    }


def _sample_secrets(data: Any, secret_count: int, **options: Any) -> list[list[Any]]:
    short_itemsets = ppdm.itemsets(data, min_len=2, max_len=3, **options)["itemset"].to_list()
    return Random(0).sample(sorted(short_itemsets), secret_count)


def _time_jobs(row_count: int, directory: Path) -> Timings:
    lines = store.generate_chunk(0, row_count)
    itemsets = ppdm.itemsets(lines, min_support=STORE_SUPPORT)
    secrets = pl.DataFrame({"itemset": _sample_secrets(lines, 5, min_support=STORE_SUPPORT)})
    for name, table in {"lines": lines, "itemsets": itemsets, "secrets": secrets}.items():
        table.write_parquet(directory / f"{name}.parquet")
    hide = partial(ppdm.hide, lines, secrets, method="reconstruct", min_support=STORE_SUPPORT)
    return time_interfaces(
        "reconstruct",
        lambda: ppdm.reconstruct(itemsets).data,
        "from ppdm_reconstruct('itemsets.parquet')",
        "reconstruct itemsets.parquet",
        directory,
    ) | time_interfaces(
        "hide",
        lambda: hide().data,
        "from ppdm_hide('lines.parquet', 'secrets.parquet', method := 'reconstruct', "
        f"min_support := {STORE_SUPPORT})",
        "hide lines.parquet --secrets=secrets.parquet --method=reconstruct "
        f"--min-support={STORE_SUPPORT}",
        directory,
    )
