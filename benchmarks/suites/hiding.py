"""Lost itemsets, deletions and time of three methods, compared with baselines and FHSAR."""

import json
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

import fim
import polars as pl

import ppdm_duck as ppdm
from benchmarks.cases import load_baskets, read_basket_lines
from benchmarks.report import Cell, Metric, Row, Table
from benchmarks.settings import Settings
from benchmarks.timing import time_call, time_process
from benchmarks.verification import require_equal

METHODS = ("search", "iga", "swa")


class Scenario:
    """A hiding job on integer-encoded items, with pyfim as the reference miner."""

    def __init__(self, directory: Path, record: dict[str, Any]) -> None:
        self.record, self.name, self.min_count = record, record["name"], record["min_count"]
        rows = load_baskets(directory / record["file"]).rows
        codes = {item: code for code, item in enumerate(rows["item"].unique().sort(), start=1)}
        self.rows = rows.select(
            pl.col("basket").rank("dense").cast(pl.Int64),
            pl.col("item").replace_strict(codes, return_dtype=pl.Int64),
        ).unique(maintain_order=True)
        self.secrets = [sorted(codes[item] for item in secret) for secret in record["secrets"]]
        self.non_sensitive_itemsets = set(
            filter(self._is_non_sensitive, self._mine_itemsets(self.rows))
        )
        expected = record["innocent_itemsets"]
        require_equal(
            f"{self.name}, non-sensitive itemset count", len(self.non_sensitive_itemsets), expected
        )

    def hide(self, method: str) -> ppdm.Release[pl.DataFrame]:
        return ppdm.hide(self.rows, self.secrets, min_count=self.min_count, margin=0, method=method)

    def find_lost_itemsets(self, method: str, sanitized: pl.DataFrame) -> set[frozenset[int]]:
        """Verify that `sanitized` hides every secret, and return the lost itemsets."""
        frequent = self._mine_itemsets(sanitized)
        exposed_count = sum(frozenset(secret) in frequent for secret in self.secrets)
        require_equal(f"{self.name}, secrets left frequent by {method}", exposed_count, 0)
        return self.non_sensitive_itemsets - frequent

    def _is_non_sensitive(self, itemset: frozenset[int]) -> bool:
        return not any(map(itemset.issuperset, self.secrets))

    def _mine_itemsets(self, rows: pl.DataFrame) -> set[frozenset[int]]:
        # Without the empty basket, pyfim omits items that occur in every basket.
        mined = fim.fpgrowth([*_to_item_lists(rows), []], supp=-self.min_count)
        return {frozenset(itemset) for itemset, _ in mined}


def _to_item_lists(rows: pl.DataFrame) -> list[list[int]]:
    return rows.group_by("basket").agg(pl.col("item").sort()).sort("basket")["item"].to_list()


@cache
def read_scenarios(file: Path, directory: Path) -> list[Scenario]:
    return [Scenario(directory, record) for record in json.loads(file.read_text())]


def run_suite(settings: Settings) -> Iterator[Table]:
    note = (
        "`ppdm.hide` with `margin=0` from a Polars table of integer items, recount included. "
        "pyfim confirms that each release hides every secret, and counts the lost itemsets, "
        "which equal the audit's. Rows marked *recorded* come from the scenario file. FHSAR is a "
        "whole Java process, with `minconf` 0 so that only support can hide a rule, and the last "
        "item of each secret as its consequent."
    )
    table = Table("Hiding", note)
    for scenario in read_scenarios(settings.scenario_file, settings.data_directory):
        rows = [*_measure_methods(scenario, settings), *_build_recorded_rows(scenario.record)]
        title = f"{scenario.name} ({len(scenario.non_sensitive_itemsets):,} non-sensitive)"
        table.rows += [
            {"Scenario": None if index else title, **row} for index, row in enumerate(rows)
        ]
    yield table


def _measure_methods(scenario: Scenario, settings: Settings) -> Iterator[Row]:
    record = scenario.record
    fhsar = (
        _run_fhsar(scenario, settings.spmf_jar, settings.scratch_directory)
        if settings.spmf_jar
        else None
    )
    for method in METHODS:
        seconds, release = time_call(partial(scenario.hide, method), min_runs=2)
        lost = scenario.find_lost_itemsets(method, release.data)
        audit_lost = set(map(frozenset, release.audit.lost["itemset"].to_list()))
        require_equal(
            f"{scenario.name}, {method}, differences between the audit and pyfim",
            len(lost ^ audit_lost),
            0,
        )
        deleted_count = scenario.rows.height - release.data.height
        row = _build_row(method, len(lost), deleted_count, seconds)
        if method == "search":
            target = record["lost_by_trial_search"] + 2
            row["Lost"] = Metric(len(lost), max_target=target, template="{:,}")
            target = max(record["deleted_by_baseline"].values())
            row["Deletions"] = Metric(deleted_count, max_target=target, template="{:,}")
        if fhsar:
            row["Speed-up over FHSAR"] = _compute_speedup(method, seconds, fhsar_seconds=fhsar[2])
        yield row
    if fhsar:
        yield _build_row("FHSAR", *fhsar)


def _compute_speedup(method: str, seconds: float, fhsar_seconds: float) -> Cell:
    ratio = fhsar_seconds / seconds
    if method == "search":
        return Metric(ratio, min_target=1)
    return Metric(ratio, min_target=5) if fhsar_seconds > 1 else f"{ratio:.2f}x"


def _build_recorded_rows(record: dict[str, Any]) -> Iterator[Row]:
    lost_counts, deleted_counts = record["lost_by_baseline"], record["deleted_by_baseline"]
    best_method = min(lost_counts, key=lost_counts.get)
    yield _build_row(
        f"*recorded* best baseline ({best_method})",
        lost_counts[best_method],
        deleted_counts[best_method],
    )
    trial_counts = record["lost_by_trial_search"], record["deleted_by_trial_search"]
    yield _build_row("*recorded* trial search", *trial_counts)


def _build_row(
    method: str, lost_count: int, deleted_count: int, seconds: float | None = None
) -> dict[str, Cell]:
    return {"Method": method, "Lost": lost_count, "Deletions": deleted_count, "Seconds": seconds}


def _run_fhsar(scenario: Scenario, spmf_jar: Path, directory: Path) -> tuple[int, int, float]:
    """Run SPMF's FHSAR, and return its lost itemset count, deletion count and seconds."""

    def format_items(items: list[int]) -> str:
        return " ".join(map(str, items))

    baskets = _to_item_lists(scenario.rows)
    rules = (f"{format_items(secret[:-1])} ==> {secret[-1]}" for secret in scenario.secrets)
    (directory / "fhsar.in").write_text("\n".join(map(format_items, baskets)))
    (directory / "fhsar.rules").write_text("\n".join(rules))
    (directory / "fhsar.out").unlink(missing_ok=True)  # SPMF exits with 0 even when it fails
    min_support = f"{(scenario.min_count - 0.5) / len(baskets):.12f}"
    arguments = ["./fhsar.in", "./fhsar.out", min_support, "0", "fhsar.rules"]
    seconds = time_process(
        ["java", "-jar", spmf_jar, "run", "FHSAR", *arguments], directory, runs=2
    )
    sanitized = read_basket_lines(directory / "fhsar.out", " ").cast(pl.Int64)
    return (
        len(scenario.find_lost_itemsets("FHSAR", sanitized)),
        scenario.rows.height - sanitized.height,
        seconds,
    )
