"""Formats measurements as Markdown tables, and summarizes them against their targets."""

import os
import platform
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path

LIBRARIES = "ppdm-duck duckdb polars pyarrow numba numpy pyfim rusket mlxtend"


@dataclass(frozen=True)
class Metric:
    """A measured value and its target. Tables show the value, and the summary the target."""

    value: float
    min_target: float | None = None
    max_target: float | None = None
    template: str = "{:,.2f}x"

    @property
    def meets_target(self) -> bool:
        meets_minimum = self.min_target is None or self.value >= self.min_target
        return meets_minimum and (self.max_target is None or self.value <= self.max_target)

    def format_target(self) -> str:
        sign, bound = ("≤", self.max_target) if self.min_target is None else ("≥", self.min_target)
        return f"{sign} {self.template.format(bound)}".replace(".00", "")

    def __str__(self) -> str:
        return self.template.format(self.value)


@dataclass(frozen=True)
class Failure:
    """A job that did not finish."""

    reason: str
    meets_target = False

    def __str__(self) -> str:
        return f"**failed**: {self.reason.replace('|', '/')}"


Cell = str | int | float | Metric | Failure | None
Row = Mapping[str, Cell]


@dataclass
class Table:
    """Rows keyed by column name. A charted table needs the columns `Case` and `Speed-up`."""

    title: str
    note: str
    rows: list[Row] = field(default_factory=list)
    is_charted: bool = False

    def to_markdown(self) -> str:
        columns = list(dict.fromkeys(column for row in self.rows for column in row))
        body = ([_format_cell(row.get(column)) for column in columns] for row in self.rows)
        lines = (f"| {' | '.join(cells)} |" for cells in (columns, ["---"] * len(columns), *body))
        return "\n".join([f"### {self.title}", "", self.note, "", *lines])


def _format_cell(cell: Cell) -> str:
    if isinstance(cell, float):
        return f"{cell:#.3g}" if cell < 99 else f"{cell:,.0f}"
    if isinstance(cell, int):
        return f"{cell:,}"
    return "" if cell is None else str(cell)


def summarize_targets(tables: Iterable[Table]) -> Table:
    """Count each table's met and missed targets, and list the missed values."""
    summary = Table("Summary", "Targets per table. For the console only, not for the docs.")
    for table in tables:
        cells = (cell for row in table.rows for cell in row.values())
        metrics = [cell for cell in cells if isinstance(cell, Metric | Failure)]
        misses = [
            f"{metric} (target {metric.format_target()})"
            if isinstance(metric, Metric)
            else "failed"
            for metric in metrics
            if not metric.meets_target
        ]
        counts = {"Met": len(metrics) - len(misses), "Missed": len(misses)}
        summary.rows.append({"Table": table.title, **counts, "Missed values": "; ".join(misses)})
    return summary


def describe_environment() -> str:
    core_count = len(os.sched_getaffinity(0))
    memory_gib = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    cpu_info = Path("/proc/cpuinfo").read_text().splitlines()
    cpu_models = (line.partition(": ")[2] for line in cpu_info if line.startswith("model name"))
    libraries = ", ".join(f"{name} {version(name)}" for name in LIBRARIES.split())
    return (
        f"Measured on {next(cpu_models, platform.machine())}, {core_count} cores, "
        f"{memory_gib:.0f} GiB, {platform.system()}, with Python {platform.python_version()}, "
        f"{libraries}."
    )
