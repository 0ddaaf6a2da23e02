"""Accuracy of mining randomized real data, and time through each interface at two sizes."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import polars as pl

import ppdm_duck as ppdm
from benchmarks import store
from benchmarks.comparison import TIMING_NOTE
from benchmarks.report import Metric, Row, Table
from benchmarks.settings import Settings
from benchmarks.timing import PPDM_EXECUTABLE, time_call, time_process
from benchmarks.verification import require_equal
from ppdm_duck.trees.tables import read_rows

BASKET_NOISE_OPTIONS: list[dict[str, Any]] = [
    {"epsilon": 4},
    {"epsilon": 3},
    {"epsilon": 2},
    {"retain": 0.5, "insert": 0.01},
    {"cutoff": 10, "insert": 0.01, "max_items": 32},
]
NUMERIC_NOISE_OPTIONS: list[dict[str, Any]] = [
    *({"noise": "gaussian", "spread": spread} for spread in (0.25, 0.5, 1)),
    {"noise": "uniform", "spread": 1},
    {"epsilon": 4},
]
ADULT_BOUNDS = {
    "column1": (15, 95),
    "column5": (0.5, 16.5),
    "column11": (0, 20_000),
    "column13": (0, 100),
}
AGE_COLUMN, INCOME_COLUMN, TRAINING_ROW_COUNT = "column1", "column15", 22_000
TRIAL_COUNT, ROW_COUNT, MAX_GROWTH = 20, 1_000_000, 12

# Seconds, keyed by job and interface.
Timings = dict[tuple[str, str], float]


def run_suite(settings: Settings) -> Iterator[Table]:
    note = (
        f"Groceries at 1%, the mean of {TRIAL_COUNT} seeds. Error is relative, among the itemsets "
        "found. Coverage is of the 95% intervals: for the ten most frequent items and "
        "their pairs, and then for all the rows that pass the threshold."
    )
    rows = [
        measure_itemset_accuracy(settings.data_directory / "groceries.csv", noise_options)
        for noise_options in BASKET_NOISE_OPTIONS
    ]
    yield Table("Itemsets from randomized baskets", note, rows)
    note = (
        f"Adult: age, years of education, capital gain and hours of {TRAINING_ROW_COUNT:,} rows, "
        "with seed 0. Distance is the total variation from the true histogram of age. Trees "
        "predict the income of the other rows, from their true values."
    )
    yield Table(
        "Randomized numbers",
        note,
        list(measure_numeric_accuracy(settings.data_directory / "adult.data")),
    )
    note = (
        f"{ROW_COUNT:,} generated rows, and a tenth of that. Commands include start-up. "
        f"{TIMING_NOTE}"
    )
    timings = (
        _time_jobs(row_count, settings.scratch_directory)
        for row_count in (ROW_COUNT // 10, ROW_COUNT)
    )
    yield Table("Randomizing through each interface", note, list(build_growth_rows(*timings)))


def measure_itemset_accuracy(file: Path, noise_options: dict[str, Any]) -> Row:
    mine = partial(ppdm.itemsets, file, layout="lines")
    frequent, single_items = mine(min_support=0.01), mine(min_count=1, max_len=1).sort("count")
    items, trials = single_items["itemset"].explode(), []

    def add_error_columns(estimated: pl.DataFrame) -> pl.DataFrame:
        true_support = ppdm.support(file, estimated, layout="lines")["support"]
        is_covered = true_support.is_between(estimated["support_low"], estimated["support_high"])
        return estimated.with_columns(
            error=(estimated["support"] / true_support - 1).abs(), covered=is_covered
        )

    for seed in range(TRIAL_COUNT):
        noisy = ppdm.randomize.baskets(file, items, layout="lines", seed=seed, **noise_options)
        estimated = add_error_columns(
            ppdm.randomize.itemsets(noisy, min_support=0.01, **noise_options)
        )
        true_positives = estimated.join(frequent, "itemset", "semi")
        top_item_rows = noisy.with_columns(
            pl.when(pl.col("item").is_in(items[-10:].implode())).then("item")
        )
        top_item_estimates = add_error_columns(
            ppdm.randomize.itemsets(top_item_rows, min_count=1, max_len=2, **noise_options)
        )
        metrics = (
            true_positives["error"].mean(),
            top_item_estimates["covered"].mean(),
            estimated["covered"].mean(),
        )
        trials.append(
            [
                true_positives.height / frequent.height,
                estimated.height - true_positives.height,
                *metrics,
            ]
        )
    recall, ghost_count, error, coverage, result_coverage = np.mean(
        np.array(trials), axis=0
    ).tolist()
    item_epsilon, basket_epsilon = ppdm.randomize.privacy(items, **noise_options)
    return {
        "Noise": _format_options(noise_options),
        "Epsilon per item": item_epsilon,
        "Per basket": basket_epsilon,
        "Recall": f"{recall:.1%}",
        "Ghosts": round(ghost_count),
        "Error": f"{error:.1%}",
        "Coverage": Metric(coverage, min_target=0.93, template="{:.1%}"),
        "Coverage, result": f"{result_coverage:.1%}",
    }


def measure_numeric_accuracy(file: Path) -> Iterator[Row]:
    people = read_rows(file, [AGE_COLUMN])[[*ADULT_BOUNDS, INCOME_COLUMN]]
    training_rows, test_rows = people[:TRAINING_ROW_COUNT], people[TRAINING_ROW_COUNT:]

    def compute_histogram(rows: pl.DataFrame) -> Any:
        return (
            np.histogram(
                rows[AGE_COLUMN].clip(*ADULT_BOUNDS[AGE_COLUMN]), 20, ADULT_BOUNDS[AGE_COLUMN]
            )[0]
            / rows.height
        )

    def compute_distance(proportions: Any) -> float:
        return float(np.abs(np.asarray(proportions) - compute_histogram(training_rows)).sum() / 2)

    def format_accuracy(tree: Any) -> str:
        return f"{(tree.predict(test_rows)['prediction'] == test_rows[INCOME_COLUMN]).mean():.1%}"

    yield {
        "Noise": "none",
        "Plain tree": format_accuracy(ppdm.trees.fit(training_rows, target=INCOME_COLUMN)),
    }
    for noise_options in NUMERIC_NOISE_OPTIONS:
        noisy = ppdm.randomize.numbers(
            training_rows, bounds=ADULT_BOUNDS, keep=INCOME_COLUMN, seed=0, **noise_options
        )
        estimate_distribution = partial(
            ppdm.randomize.distribution,
            noisy,
            bounds={AGE_COLUMN: ADULT_BOUNDS[AGE_COLUMN]},
            **noise_options,
        )
        yield {
            "Noise": _format_options(noise_options),
            "Plain tree": format_accuracy(ppdm.trees.fit(noisy, target=INCOME_COLUMN)),
            "Tree": format_accuracy(
                ppdm.randomize.tree(
                    noisy, target=INCOME_COLUMN, bounds=ADULT_BOUNDS, **noise_options
                )
            ),
            "Noisy distance": compute_distance(compute_histogram(noisy)),
            **{
                method: compute_distance(estimate_distribution(method=method)["share"])
                for method in ("bayes", "em")
            },
        }


def build_growth_rows(small: Timings, large: Timings) -> Iterator[Row]:
    for job, interface in large:
        times = {"Small": small[job, interface], "Large": large[job, interface]}
        ratio = Metric(times["Large"] / times["Small"], max_target=MAX_GROWTH)
        yield {"Job": job, "Interface": interface, **times, "Growth": ratio}


def time_interfaces(
    job: str, call: Callable[[], Any], query: str, command: str, directory: Path
) -> Timings:
    """Time `job` through each interface, and verify that the results match.

    An empty `query` skips SQL. The command writes a table result to `<job>.parquet`.
    """
    seconds, expected = time_call(call, min_runs=2)
    timings, output_path = {(job, "Python"): seconds}, directory / f"{job}.parquet"
    if query:
        with ppdm.register(duckdb.connect()) as connection:
            connection.execute("set file_search_path = ?", [str(directory)])
            timings[job, "SQL"], actual = time_call(lambda: connection.sql(query).pl())
        require_equal(f"{job}, SQL agrees", actual.equals(expected), True)
    output_path.unlink(missing_ok=True)
    is_table = isinstance(expected, pl.DataFrame)
    arguments = [*command.split(), *[f"--out={output_path}"] * is_table]
    timings[job, "Command"] = time_process([PPDM_EXECUTABLE, *arguments], directory, 1)
    if is_table:
        require_equal(
            f"{job}, the command agrees", pl.read_parquet(output_path).equals(expected), True
        )
    return timings


def _time_jobs(row_count: int, directory: Path) -> Timings:
    lines, items = (
        store.generate_chunk(0, row_count),
        pl.DataFrame({"item": store.build_product_names()}),
    )
    ages = np.random.default_rng(0).uniform(0, 100, row_count)
    people = pl.DataFrame({"age": ages, "is_aged": ages > 65})
    for name, table in {"lines": lines, "items": items, "people": people}.items():
        table.write_parquet(directory / f"{name}.parquet")
    randomize, numeric_options = ppdm.randomize, {"bounds": {"age": (0, 100)}, "epsilon": 7}
    randomize_lines = partial(randomize.baskets, lines, items, epsilon=7, seed=0)
    randomize_people = partial(randomize.numbers, people, keep="is_aged", seed=0, **numeric_options)
    jobs = {
        "baskets": (
            randomize_lines,
            "from ppdm_randomize('lines.parquet', 'items.parquet', epsilon := 7, seed := 0)",
            "lines.parquet --items=items.parquet --seed=0",
        ),
        "itemsets": (
            partial(randomize.itemsets, randomize_lines(), epsilon=7, min_support=0.005),
            "from ppdm_randomized_itemsets('baskets.parquet', epsilon := 7, min_support := 0.005)",
            "baskets.parquet --min-support=0.005",
        ),
        "numbers": (
            randomize_people,
            "",
            "people.parquet --bounds=age=0:100 --keep=is_aged --seed=0",
        ),
        "distribution": (
            partial(randomize.distribution, randomize_people(), **numeric_options),
            "",
            "numbers.parquet --bounds=age=0:100",
        ),
        "tree": (
            partial(randomize.tree, randomize_people(), target="is_aged", **numeric_options),
            "",
            "numbers.parquet --bounds=age=0:100 --target=is_aged",
        ),
    }
    timings: Timings = {}
    for job, (call, query, arguments) in jobs.items():
        timings |= time_interfaces(
            job, call, query, f"randomize {job} {arguments} --epsilon=7", directory
        )
    return timings


def _format_options(noise_options: dict[str, Any]) -> str:
    return ", ".join(f"{name} {value}" for name, value in noise_options.items())
