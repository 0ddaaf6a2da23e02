"""Benchmark ppdm-duck against its peers, verify the results and print Markdown tables."""

import argparse
import sys
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from tempfile import TemporaryDirectory

from benchmarks import chart, report, suites
from benchmarks.settings import Settings
from benchmarks.suites import scale
from benchmarks.verification import ResultMismatchError

SUITE_NAMES = [suite.name for suite in iter_modules(suites.__path__)]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add_argument = parser.add_argument
    add_argument(
        "data", type=Path, metavar="DATA_DIRECTORY", help="the directory of public data sets"
    )
    add_argument(
        "--scenarios",
        type=Path,
        metavar="FILE",
        help="default: hiding-scenarios.json in the parent of DATA_DIRECTORY",
    )
    add_argument("--spmf", type=Path, metavar="JAR", help="spmf.jar, to time FHSAR (needs java)")
    add_argument(
        "--only", nargs="+", choices=SUITE_NAMES, default=SUITE_NAMES, help="the suites to run"
    )
    add_argument(
        "--chart", type=Path, metavar="PNG", help="draw the speed-ups over the fastest peer"
    )
    add_argument = parser.add_argument_group("scale").add_argument
    add_argument(
        "--scratch", type=Path, metavar="DIRECTORY", help="keep generated files here for reuse"
    )
    add_argument(
        "--millions",
        nargs="+",
        type=int,
        default=[10, 100],
        metavar="N",
        help="millions of rows to generate",
    )
    add_argument("--surfaces", nargs="+", choices=scale.SURFACES, default=scale.SURFACES)
    add_argument("--jobs", nargs="+", choices=scale.JOBS, default=scale.JOBS)

    arguments = parser.parse_args()
    arguments.data = arguments.data.resolve()
    arguments.scenarios = arguments.scenarios or arguments.data.parent / "hiding-scenarios.json"
    needs_scenarios = {"hiding", "methods", "confidence"} & {*arguments.only}
    for path in [arguments.data, arguments.spmf, needs_scenarios and arguments.scenarios]:
        if path and not path.exists():
            parser.error(f"{path} does not exist")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    tables = []
    print(report.describe_environment(), end="\n\n", flush=True)
    with TemporaryDirectory(prefix="ppdm-benchmarks-") as temporary_directory:
        settings = Settings(
            data_directory=arguments.data,
            scenario_file=arguments.scenarios,
            spmf_jar=arguments.spmf and arguments.spmf.resolve(),
            scratch_directory=(arguments.scratch or Path(temporary_directory)).resolve(),
            row_counts=sorted(millions * 10**6 for millions in arguments.millions),
            surfaces=arguments.surfaces,
            jobs=arguments.jobs,
        )
        settings.scratch_directory.mkdir(parents=True, exist_ok=True)
        for name in arguments.only:
            for table in import_module(f"{suites.__name__}.{name}").run_suite(settings):
                print(table.to_markdown(), end="\n\n", flush=True)
                tables.append(table)
    print(report.summarize_targets(tables).to_markdown())
    if arguments.chart:
        chart.draw_speedups(tables, arguments.chart)


if __name__ == "__main__":
    try:
        main()
    except ResultMismatchError as error:
        sys.exit(f"Result mismatch: {error}")
