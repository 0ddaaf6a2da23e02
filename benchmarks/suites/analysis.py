"""Rule measures compared with mlxtend, and `evaluate` and `recommend` through each interface."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import polars as pl
from mlxtend.frequent_patterns import association_rules

import ppdm_duck as ppdm
from benchmarks import cases, store
from benchmarks.cases import MIN_CONFIDENCE, Case, load_baskets
from benchmarks.comparison import TIMING_NOTE, measure_peer
from benchmarks.peers import ITEMSET_MINERS
from benchmarks.report import Metric, Row, Table
from benchmarks.settings import Settings
from benchmarks.timing import PPDM_EXECUTABLE, disable_gc, time_call, time_process
from benchmarks.verification import require_equal

# Maps ppdm's name of each measure to mlxtend's.
MLXTEND_MEASURES = {
    name: name for name in ("leverage", "conviction", "jaccard", "certainty", "kulczynski")
}
MLXTEND_MEASURES["zhang"] = "zhangs_metric"
BASKET_COUNT, RULE_COUNT = 100_000, 200_000
MAX_GROWTH = 12


def run_suite(settings: Settings) -> Iterator[Table]:
    note = (
        f"Rules at confidence {MIN_CONFIDENCE} with the six measures that mlxtend supports, whose "
        "values match. Both times include mining; mlxtend's uses the fastest peer's mining time. "
        f"{TIMING_NOTE}"
    )
    rows = [
        _compare_with_mlxtend(settings, case) for case in (cases.GROCERIES, cases.RETAIL, cases.T10)
    ]
    yield Table("Rules with measures", note, rows)
    note = (
        f"The large job has {RULE_COUNT:,} rules and about {BASKET_COUNT:,} baskets of a generated "
        "store. The others have a tenth of either. `evaluate` computes every measure, and "
        "`recommend` five items. Commands include start-up and file I/O. All interfaces agree. "
        f"{TIMING_NOTE}"
    )
    yield Table(
        "Evaluating and recommending", note, list(_measure_growth(settings.scratch_directory))
    )


def _compare_with_mlxtend(settings: Settings, case: Case) -> Row:
    baskets = load_baskets(settings.data_directory / case.file)
    mine = partial(
        ppdm.rules, baskets.rows, min_count=case.min_count, min_confidence=MIN_CONFIDENCE
    )
    ppdm_seconds, actual = time_call(partial(mine, measures=list(MLXTEND_MEASURES)), min_runs=2)
    itemsets = ppdm.itemsets(baskets.rows, min_count=case.min_count)
    mlxtend_input = pd.DataFrame(
        {"support": itemsets["support"], "itemsets": map(frozenset, itemsets["itemset"].to_list())}
    )
    # mlxtend divides floats, so a rule exactly at the threshold can round to just below it.
    min_threshold = MIN_CONFIDENCE - 1e-9
    with disable_gc():
        mlxtend_seconds, expected = time_call(
            partial(association_rules, mlxtend_input, min_threshold=min_threshold)
        )
    mlxtend_seconds += min(measure_peer(baskets, case, peer).seconds for peer in ITEMSET_MINERS)
    require_equal(f"{case}, rules", actual.height, len(expected))
    for name, mlxtend_name in MLXTEND_MEASURES.items():
        is_close = np.allclose(actual[name].sort(), np.sort(expected[mlxtend_name]))
        require_equal(f"{case}, {name} agrees", is_close, True)
    return {
        "Case": str(case),
        "Rules": actual.height,
        "Speed-up": Metric(mlxtend_seconds / ppdm_seconds, min_target=2),
        "ppdm": ppdm_seconds,
        "mlxtend": mlxtend_seconds,
        "ppdm, all measures": time_call(partial(mine, measures="all"), min_runs=2)[0],
    }


def _measure_growth(directory: Path) -> Iterator[Row]:
    lines = store.generate_chunk(0, BASKET_COUNT * store.BASKET_SIZE)
    rules = ppdm.rules(store.generate_chunk(1), min_count=8, max_len=4).sample(RULE_COUNT, seed=0)
    inputs_by_size = {
        "Fewer baskets": (lines.head(lines.height // 10), rules),
        "Fewer rules": (lines, rules.head(RULE_COUNT // 10)),
        "Large": (lines, rules),
    }
    for function_name in ("evaluate", "recommend"):
        seconds_by_size = {
            name: _time_interfaces(function_name, *tables, directory)
            for name, tables in inputs_by_size.items()
        }
        for interface in seconds_by_size["Large"]:
            times = {name: seconds[interface] for name, seconds in seconds_by_size.items()}
            growth = Metric(times["Large"] / min(times.values()), max_target=MAX_GROWTH)
            yield {"Job": function_name, "Interface": interface, **times, "Growth": growth}


def _time_interfaces(
    function_name: str, lines: pl.DataFrame, rules: pl.DataFrame, directory: Path
) -> dict[str, float]:
    tables, (option, value) = {"lines": lines, "rules": rules}, ("k", 5)
    if function_name == "evaluate":
        tables, (option, value) = {"rules": rules, "lines": lines}, ("measures", "all")
    with ppdm.register(duckdb.connect()) as connection:
        for name, table in tables.items():
            connection.from_arrow(table.to_arrow()).create(name)
            table.write_parquet(directory / f"{name}.parquet")
        query = f"from ppdm_{function_name}({', '.join(map(repr, tables))}, {option} := {value!r})"
        calls: dict[str, Callable[[], pl.DataFrame]] = {
            "Python": lambda: getattr(ppdm, function_name)(*tables.values(), **{option: value}),
            "Lazy": lambda: getattr(lines.lazy().ppdm, function_name)(
                rules, **{option: value}
            ).collect(),
            "SQL": lambda: connection.sql(query).pl(),
        }
        measurements = {name: time_call(call, min_runs=2) for name, call in calls.items()}
    files = [f"{name}.parquet" for name in tables]
    command = [
        PPDM_EXECUTABLE,
        function_name,
        *files,
        f"--{option}={value}",
        "--out=analysis.parquet",
    ]
    measurements["Command"] = (
        time_process(command, directory, 1),
        pl.read_parquet(directory / "analysis.parquet"),
    )
    for name, (_, actual) in measurements.items():
        require_equal(
            f"{function_name}, {name} agrees", actual.equals(measurements["Python"][1]), True
        )
    return {name: seconds for name, (seconds, _) in measurements.items()}
