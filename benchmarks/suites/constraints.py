"""The speed-up from `consequent=` and the overhead of `prune=`."""

from collections.abc import Iterator
from functools import partial

import polars as pl

import ppdm_duck as ppdm
from benchmarks import cases
from benchmarks.cases import MIN_CONFIDENCE, Case, load_baskets
from benchmarks.comparison import TIMING_NOTE
from benchmarks.report import Metric, Row, Table
from benchmarks.settings import Settings
from benchmarks.timing import time_call
from benchmarks.verification import compute_fingerprint, require_equal

# Without a confidence threshold, each case has about a million rules.
PRUNING_CASES = [cases.T10, Case("chess.dat", 2500), Case("retail.dat", 12)]


def run_suite(settings: Settings) -> Iterator[Table]:
    note = (
        f"Rules at confidence {MIN_CONFIDENCE} for the consequent with the median rule count, "
        f"compared with mining all rules and filtering. The results match. {TIMING_NOTE}"
    )
    yield Table(
        "One consequent", note, [_measure_consequent_constraint(settings, cases.RETAIL_LOW)]
    )
    note = f'Mining all rules with `prune="redundant"` and without. {TIMING_NOTE}'
    yield Table("Pruning", note, [_measure_pruning(settings, case) for case in PRUNING_CASES])


def _measure_consequent_constraint(settings: Settings, case: Case) -> Row:
    rows = load_baskets(settings.data_directory / case.file).rows
    mine = partial(ppdm.rules, rows, min_count=case.min_count, min_confidence=MIN_CONFIDENCE)
    rule_counts = mine(max_consequent_len=1)["consequent"].list.first().value_counts()
    item = rule_counts.sort("count", "consequent")["consequent"][rule_counts.height // 2]
    has_consequent = (pl.col("consequent").list.len() == 1) & (
        pl.col("consequent").list.first() == item
    )
    filter_seconds, expected = time_call(lambda: mine().filter(has_consequent), min_runs=2)
    constrained_seconds, actual = time_call(partial(mine, consequent=item), min_runs=2)
    require_equal(
        str(case), compute_fingerprint(actual.to_arrow()), compute_fingerprint(expected.to_arrow())
    )
    return {
        "Case": str(case),
        "Rules": actual.height,
        "Speed-up": Metric(filter_seconds / constrained_seconds, min_target=5),
        "`consequent=`": constrained_seconds,
        "Filtering": filter_seconds,
    }


def _measure_pruning(settings: Settings, case: Case) -> Row:
    mine = partial(
        ppdm.rules, load_baskets(settings.data_directory / case.file).rows, min_count=case.min_count
    )
    mining_seconds, all_rules = time_call(mine, min_runs=2)
    pruning_seconds, kept_rules = time_call(partial(mine, prune="redundant"), min_runs=2)
    return {
        "Case": str(case),
        "Rules": all_rules.height,
        "Kept": kept_rules.height,
        "Time ratio": Metric(pruning_seconds / mining_seconds, max_target=3),
        "With": pruning_seconds,
        "Without": mining_seconds,
    }
