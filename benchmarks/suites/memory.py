"""Peak memory above the loaded input, on results of a million rows or more."""

import json
import pickle
from collections.abc import Iterator
from typing import Any

from benchmarks.cases import BMS, CHESS_LOW, CONNECT, MIN_CONFIDENCE, MUSHROOM, load_baskets
from benchmarks.peers import PYFIM_ITEMSET_OPTIONS, PYFIM_RULE_OPTIONS, build_pyfim_input
from benchmarks.report import Metric, Table
from benchmarks.settings import Settings
from benchmarks.timing import build_python_command, run_process
from benchmarks.verification import require_equal

CASES = {"itemsets": [BMS, MUSHROOM, CHESS_LOW], "rules": [BMS, CHESS_LOW, CONNECT]}
PPDM_OPTIONS: dict[str, dict[str, Any]] = {
    "itemsets": {},
    "rules": {"min_confidence": MIN_CONFIDENCE, "max_consequent_len": 1},
}
PYFIM_OPTIONS = {"itemsets": PYFIM_ITEMSET_OPTIONS, "rules": PYFIM_RULE_OPTIONS}

# Each miner runs as a script, so that its process contains only that miner and its input.
_PPDM_SETUP = """
import polars as pl, ppdm_duck as ppdm
data, mine = pl.read_parquet("input.parquet"), ppdm.{job}
mine(data.head(2000), **options | dict(min_count=2, max_len=2))  # loads the kernels
"""
_PYFIM_SETUP = """
import fim, pickle
data, mine = pickle.loads(Path("input.pickle").read_bytes()), fim.eclat
"""
_MEASURE_SCRIPT = """
import gc, json, re, sys
from pathlib import Path
gc.disable()
options = json.loads(sys.argv[1])
{setup}
def read_peak_kib():
    return int(re.search(r"VmHWM:\\s*(\\d+)", Path("/proc/self/status").read_text())[1])
Path("/proc/self/clear_refs").write_text("5")  # resets the peak to the current resident size
baseline_kib = read_peak_kib()
result = mine(data, **options)
print(len(result), read_peak_kib() - baseline_kib, flush=True)
import os; os._exit(0)  # faster than freeing every object
"""


def run_suite(settings: Settings) -> Iterator[Table]:
    def measure_peak_memory(setup_code: str, **options: Any) -> tuple[int, float]:
        command = build_python_command(
            _MEASURE_SCRIPT.format(setup=setup_code), json.dumps(options)
        )
        row_count, peak_kib = run_process(command, settings.scratch_directory).stdout.split()
        return int(row_count), int(peak_kib) / 1024

    note = (
        "Peak resident MiB above the loaded input and kernels, each in a new process. Rules have "
        "one-item consequents, and pyfim (`eclat`) reports the same six measures."
    )
    table = Table("Peak memory", note)
    for job, cases in CASES.items():
        for case in cases:
            baskets = load_baskets(settings.data_directory / case.file)
            baskets.rows.write_parquet(settings.scratch_directory / "input.parquet")
            (settings.scratch_directory / "input.pickle").write_bytes(
                pickle.dumps(build_pyfim_input(baskets))
            )
            setup_code, options = _PPDM_SETUP.format(job=job), PPDM_OPTIONS[job]
            row_count, ppdm_mib = measure_peak_memory(
                setup_code, min_count=case.min_count, **options
            )
            pyfim_row_count, pyfim_mib = measure_peak_memory(
                _PYFIM_SETUP, supp=-case.min_count, **PYFIM_OPTIONS[job]
            )
            require_equal(f"{case}, {job} of ppdm and pyfim", row_count, pyfim_row_count)
            ratio = Metric(ppdm_mib / pyfim_mib, max_target=0.5)
            title = f"{case}, {job}"
            table.rows.append(
                {
                    "Case": title,
                    "Rows": row_count,
                    "Ratio": ratio,
                    "ppdm": ppdm_mib,
                    "pyfim": pyfim_mib,
                }
            )
    yield table
