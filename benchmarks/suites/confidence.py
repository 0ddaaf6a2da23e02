"""Confidence-based and blocking methods, compared with `search` on the same secrets."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

import ppdm_duck as ppdm
from benchmarks.cases import load_baskets
from benchmarks.report import Cell, Metric, Row, Table
from benchmarks.settings import Settings
from benchmarks.timing import time_interleaved
from benchmarks.verification import require_equal

RULE_METHODS = ("algo1a", "algo1b", "algo2a", "pda", "wsda", "gih", "cr", "cr2", "mcr", "mcr2")
ITEM_METHODS = ("isl", "dsr", "isl_block", "dsr_block")
MIN_CONFIDENCE, SEED, MAX_PREDICTING_RULES = 0.5, 6, 200
MAX_AUDITED_RULES, ROUNDS = 10_000, 2


@dataclass(frozen=True)
class Scenario:
    """Secret rules, and one secret item with the rules that predict it."""

    name: str
    rows: pl.DataFrame
    min_count: int
    rules: pl.DataFrame
    item: Any
    predicting_rules: pl.DataFrame
    is_sparse: bool  # Dense scenarios have millions of rules, too many to audit per method.

    @staticmethod
    def from_record(directory: Path, record: dict[str, Any]) -> Scenario:
        """Sample one short rule per secret in `record`, and select a frequent consequent item."""
        rows, min_count = load_baskets(directory / record["file"]).rows, record["min_count"]
        options = {
            "min_count": min_count,
            "min_confidence": MIN_CONFIDENCE,
            "max_consequent_len": 1,
        }
        all_rules = ppdm.rules(rows, **options).select("antecedent", "consequent").sort(pl.all())
        short_rules = all_rules.filter(pl.col("antecedent").list.len() <= 2)
        rules = short_rules.sample(len(record["secrets"]), seed=SEED)
        counts = all_rules["consequent"].list.first().alias("item").value_counts()
        max_rule_count = max(MAX_PREDICTING_RULES, counts["count"].min())
        item = counts.filter(pl.col("count") <= max_rule_count).sort("count", "item")["item"][-1]
        predicting_rules = all_rules.filter(pl.col("consequent").list.first() == item)
        is_sparse = all_rules.height <= MAX_AUDITED_RULES
        return Scenario(record["name"], rows, min_count, rules, item, predicting_rules, is_sparse)

    def hide(self, method: str, secrets: Any) -> ppdm.Release[pl.DataFrame]:
        options = {"min_count": self.min_count, "min_confidence": MIN_CONFIDENCE, "margin": 0}
        return ppdm.hide(self.rows, secrets, method=method, **options)

    def count_exposed_rules(self, sanitized: pl.DataFrame, rules: pl.DataFrame) -> int:
        """Count the `rules` that reach both thresholds for every value of the unknown cells."""
        cells = sanitized.select("basket", "item", maybe=pl.coalesce(pl.exclude("basket")))
        rule_items = rules.select(pl.concat_list(pl.all()).explode().unique()).to_series().implode()
        certain, possible = (
            dict(cells.filter(pl.col(name).is_in(rule_items)).group_by(name).agg("basket").rows())
            for name in ("item", "maybe")
        )

        def count_support(baskets_by_item: dict[Any, list[Any]], items: list[Any]) -> int:
            return len(set.intersection(*(set(baskets_by_item.get(item, ())) for item in items)))

        return sum(
            count_support(certain, antecedent + consequent)
            >= max(self.min_count, MIN_CONFIDENCE * count_support(possible, antecedent))
            for antecedent, consequent in rules.rows()
        )


def run_suite(settings: Settings) -> Iterator[Table]:
    records = json.loads(settings.scenario_file.read_text())
    scenarios = [Scenario.from_record(settings.data_directory, record) for record in records]
    side_effects = Table(
        "Hiding by confidence",
        f"`ppdm.hide` with `min_confidence={MIN_CONFIDENCE}` and `margin=0`, recount included. "
        "Set intersections confirm that no secret rule holds. Methods that take a secret item "
        "are compared with `search` on the rules that predict it. Edits include decoys.",
    )
    time_cells: dict[str, dict[str, Cell]] = defaultdict(dict)
    for scenario in scenarios:
        for secret_kind, rules, secrets, methods in [
            ("drawn rules", scenario.rules, scenario.rules, RULE_METHODS),
            (
                "rules that predict an item",
                scenario.predicting_rules,
                [[scenario.item]],
                ITEM_METHODS,
            ),
        ]:
            calls = {"search": partial(scenario.hide, "search", rules)}
            calls |= {method: partial(scenario.hide, method, secrets) for method in methods}
            rows = dict(_measure_side_effects(scenario, calls, rules))
            title = f"{scenario.name}, {rules.height} {secret_kind}"
            side_effects.rows += [
                {"Scenario": None if index else title, "Method": method, **row}
                for index, (method, row) in enumerate(rows.items())
            ]
            seconds = time_interleaved({method: calls[method] for method in rows}, ROUNDS)
            time_cells[f"`search`, {secret_kind}"][scenario.name] = f"{seconds['search']:.2f} s"
            for method in methods:
                time_cells[f"`{method}`"][scenario.name] = _compute_time_ratio(method, seconds)
    yield side_effects
    note = (
        f"Each call's time divided by that of `search` on the same rules, best of {ROUNDS}. A "
        "dash is a failed recount."
    )
    rows = [{"Method": method, **cells} for method, cells in time_cells.items()]
    yield Table("Hiding by confidence: time", note, rows)


def _measure_side_effects(
    scenario: Scenario, calls: dict[str, Callable[[], Any]], rules: pl.DataFrame
) -> Iterator[tuple[str, Row]]:
    for method, call in calls.items():
        try:
            release = call()
        except ppdm.RecountError:
            continue
        exposed_count = scenario.count_exposed_rules(release.data, rules)
        require_equal(f"{scenario.name}, secret rules that hold after {method}", exposed_count, 0)
        row = {"Edits": release.edits.height}
        if scenario.is_sparse:
            damage = release.audit.rule_damage
            row |= {"Lost rules": damage.lost_count, "Ghost rules": damage.ghost_count}
        yield method, row


def _compute_time_ratio(method: str, seconds: dict[str, float]) -> Cell:
    if method not in seconds:
        return "-"
    ratio = seconds[method] / seconds["search"]
    return f"{ratio:.2f}x" if method == "pda" else Metric(ratio, max_target=1)
