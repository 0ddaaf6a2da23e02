"""Every deletion-only, support-based method on the hiding scenarios."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from statistics import geometric_mean
from time import perf_counter
from typing import NamedTuple

import polars as pl

import ppdm_duck as ppdm
from benchmarks.report import Cell, Metric, Table
from benchmarks.settings import Settings
from benchmarks.suites.hiding import Scenario, read_scenarios
from benchmarks.timing import PPDM_EXECUTABLE, time_interleaved, time_process

METHOD_TABLE = ppdm.methods().filter(edit="delete", promise="support")
METHODS = METHOD_TABLE["name"].to_list()
PUBLISHED_METHODS = [name for name in METHODS if name not in ("search", "exact")]
ILP_METHODS = ("ilp_baskets", "ilp_inline", "exact")
HEURISTIC_METHODS = [name for name in PUBLISHED_METHODS if name not in ILP_METHODS]
METHODS_WITHOUT_TIME_TARGET = ("border", "maxmin")
ROUNDS = 2
REPRESENTATIVE_METHODS = ("rra", "border", "algo2b_min", "matrix")


class MethodResult(NamedTuple):
    lost_count: int
    edit_count: int
    seconds: float
    lower_bound: int | None


# Keyed by scenario, then method. A method that failed its recount has no result.
Results = dict[str, dict[str, MethodResult]]


def run_suite(settings: Settings) -> Iterator[Table]:
    scenarios = read_scenarios(settings.scenario_file, settings.data_directory)
    results = {scenario.name: _measure_methods(scenario) for scenario in scenarios}
    note = (
        "`ppdm.hide` with `margin=0` on items coded as integers. pyfim confirms that each release "
        "hides every secret, and counts the lost itemsets. A dash is a failed recount."
    )
    lost_table = _build_method_table(
        "Methods: lost itemsets", note, results, lambda row, name: row[name].lost_count
    )
    bounds = {
        scenario: row["exact"].lower_bound for scenario, row in results.items() if "exact" in row
    }
    lost_table.rows.append({"Method": "Lower bound", **bounds})
    yield lost_table
    yield _build_method_table(
        "Methods: edits", "The items deleted.", results, lambda row, name: row[name].edit_count
    )
    yield _compare_with_best_published(results)
    note = (
        "Each call's time divided by that of `search`: best of three, or one run for ILP methods."
    )
    yield _build_method_table("Methods: time", note, results, _compute_time_ratio)
    yield _measure_growth(scenarios[0], settings)


def _measure_methods(scenario: Scenario) -> dict[str, MethodResult]:
    results = {}
    for method in METHODS:
        start = perf_counter()
        with suppress(ppdm.RecountError):
            release = scenario.hide(method)
            seconds, lost_count = (
                perf_counter() - start,
                len(scenario.find_lost_itemsets(method, release.data)),
            )
            results[method] = MethodResult(
                lost_count, release.edits.height, seconds, release.lower_bound
            )
    non_ilp_calls = {
        name: partial(scenario.hide, name) for name in results if name not in ILP_METHODS
    }
    for method, seconds in time_interleaved(non_ilp_calls, ROUNDS).items():
        results[method] = results[method]._replace(seconds=min(seconds, results[method].seconds))
    return results


def _build_method_table(
    title: str,
    note: str,
    results: Results,
    build_cell: Callable[[dict[str, MethodResult], str], Cell],
) -> Table:
    table = Table(title, note)
    for method in METHODS:
        cells = {
            name: build_cell(row, method) if method in row else "-" for name, row in results.items()
        }
        table.rows.append({"Method": f"`{method}`", **cells})
    return table


def _compute_time_ratio(row: dict[str, MethodResult], method: str) -> Cell:
    if method == "search":
        return f"{row[method].seconds:.2f} s"
    ratio = row[method].seconds / row["search"].seconds
    has_target = method in HEURISTIC_METHODS and method not in METHODS_WITHOUT_TIME_TARGET
    return Metric(ratio, max_target=1) if has_target else f"{ratio:,.2f}x"


def _compare_with_best_published(results: Results) -> Table:
    note = "The ratio is of lost itemsets, with 1 added to each count."
    table, ratios = Table("Methods: search against the best published one", note), []
    for scenario, row in results.items():
        best_method = min(
            (name for name in PUBLISHED_METHODS if name in row),
            key=lambda name: row[name].lost_count,
        )
        ratios.append((row["search"].lost_count + 1) / (row[best_method].lost_count + 1))
        ratio = Metric(ratios[-1], max_target=1)
        table.rows.append({"Scenario": scenario, "Best": f"`{best_method}`", "Ratio": ratio})
    mean = Metric(geometric_mean(ratios), max_target=0.5, template="{:.3f}x")
    table.rows.append({"Scenario": "Geometric mean", "Best": "of each scenario", "Ratio": mean})
    means = {
        name: geometric_mean(
            (row["search"].lost_count + 1) / (row[name].lost_count + 1) for row in rows
        )
        for rows in [results.values()]
        for name in PUBLISHED_METHODS
        if all(name in row for row in rows)
    }
    best_method = max(means, key=means.__getitem__)
    mean = Metric(means[best_method], max_target=0.5, template="{:.3f}x")
    table.rows.append(
        {"Scenario": "Geometric mean", "Best": f"`{best_method}` throughout", "Ratio": mean}
    )
    return table


def _measure_growth(scenario: Scenario, settings: Settings) -> Table:
    """Time one heuristic of each family, and `ppdm compare`, on 1 and 10 copies of the data."""
    note = f"Seconds on {scenario.name}, and on ten copies of it at ten times the threshold."
    table, columns = Table("Methods: ten times the baskets", note), {}
    secrets = [f"--secret={', '.join(map(str, secret))}" for secret in scenario.secrets]
    for copies in (1, 10):
        basket_ids = (pl.col("basket") * copies + copy for copy in range(copies))
        rows = pl.concat(scenario.rows.with_columns(basket) for basket in basket_ids)
        rows.write_parquet(settings.scratch_directory / "methods.parquet")
        min_count, methods = scenario.min_count * copies, REPRESENTATIVE_METHODS
        comparison = ppdm.compare(rows, scenario.secrets, methods=methods, min_count=min_count)
        seconds = {
            f"`{name}`": duration for name, duration in comparison.table["method", "seconds"].rows()
        }
        command = [
            PPDM_EXECUTABLE,
            "compare",
            "methods.parquet",
            *secrets,
            f"--min-count={min_count}",
        ]
        command += [f"--method={name}" for name in methods]
        columns[copies] = seconds | {
            "`ppdm compare`": time_process(command, settings.scratch_directory, 1)
        }
    table.rows = [
        {"Call": call, "1x": small, "10x": columns[10][call]} for call, small in columns[1].items()
    ]
    return table
