"""Bar chart of the speed-up over the fastest peer in each case."""

import sys
from collections.abc import Iterable
from pathlib import Path

from matplotlib.figure import Figure

from benchmarks.report import Metric, Table

_TICKS = [0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 100, 200, 500]


def draw_speedups(tables: Iterable[Table], path: Path) -> None:
    charted_tables = [table for table in tables if table.is_charted]
    if not charted_tables:
        print("No chart: it needs the itemsets, rules or sql suite.", file=sys.stderr)
        return
    heights = [len(table.rows) + 0.5 for table in charted_tables]
    figure = Figure(
        figsize=(8, 0.22 * sum(heights) + 0.4 * len(charted_tables) + 1), layout="constrained"
    )
    panels = figure.subplots(
        len(charted_tables), sharex=True, squeeze=False, height_ratios=heights
    )[:, 0]
    plotted_values = [1.0]
    for panel, table in zip(panels, charted_tables, strict=True):
        for row in table.rows:
            case, speedup = str(row["Case"]), row["Speed-up"]
            assert isinstance(speedup, Metric)
            bars = panel.barh(case, speedup.value - 1, left=1, height=0.7, color="#2a7ab0")
            panel.bar_label(bars, [f"{speedup.value:.2f}x"], padding=3, fontsize=8)
            plotted_values.append(speedup.value)
        panel.set_title(table.title, loc="left", fontsize=10, fontweight="bold")
        panel.set_ylim(len(table.rows) - 0.4, -0.6)
        panel.axvline(1, color="#444444", linewidth=0.8)
        panel.tick_params(left=False, labelsize=8)
        panel.spines[["top", "right", "left"]].set_visible(False)
    axis = panels[-1]
    axis.set_xscale("log")
    axis.set_xticks(_TICKS, [f"{tick}x" for tick in _TICKS])
    axis.minorticks_off()
    axis.set_xlim(min(plotted_values) / 1.4, max(plotted_values) * 1.4)
    axis.set_xlabel("Speed-up (log scale)", fontsize=9)
    figure.suptitle("ppdm-duck: speed-up over the fastest peer (data set @ min_count)")
    figure.savefig(path, dpi=130)
