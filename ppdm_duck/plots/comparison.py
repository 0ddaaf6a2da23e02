"""The bar chart that compares hiding methods by lost itemsets, edits and run time."""

import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from ppdm_duck.auditing.report.colors import FAILED_COLOR, MUTED_COLOR, TEXT_COLOR
from ppdm_duck.plots.figure import NotebookFigure

_PANEL_TITLES = {"lost": "Innocent itemsets lost", "edits": "Edits", "seconds": "Seconds"}
_PROMISE_COLORS = {"support": "#225ea8", "confidence": "#41b6c4", "interval": "#bf8700"}


def draw_comparison(trials: pl.DataFrame) -> Figure:
    """Draw one row of bars per method, colored by the column `promise`."""
    figure = NotebookFigure(figsize=(9, 1.1 + 0.24 * trials.height), layout="constrained")
    panels = figure.subplots(1, len(_PANEL_TITLES), sharey=True, width_ratios=[2, 1, 1])
    successful = trials.with_row_index("row_index").filter(pl.col("error").is_null())
    for axes, measure in zip(panels, _PANEL_TITLES, strict=True):
        _draw_bars(axes, successful, measure)
    lost_axes = panels[0]
    lost_axes.set_yticks(range(trials.height), trials["method"].to_list())
    lost_axes.set_ylim(trials.height - 0.5, -0.5)
    for row_index in trials["error"].is_not_null().arg_true():
        lost_axes.text(0, row_index, " no release", va="center", size=8.5, color=FAILED_COLOR)
    handles: list[object] = [
        Patch(color=_PROMISE_COLORS[promise], label=f"promises {promise}")
        for promise in successful["promise"].unique(maintain_order=True)
    ]
    if lower_bound := trials["lower_bound"].fill_null(0).sort().item(-1):
        # The bound applies to the methods that limit support, which are listed first.
        line_bottom = 1 - successful["promise"].eq("support").sum() / trials.height
        label = f"lower bound for the same quotas: {lower_bound:,}"
        handles.append(
            lost_axes.axvline(
                lower_bound, line_bottom, color=TEXT_COLOR, linewidth=1, linestyle=":", label=label
            )
        )
    if handles:
        figure.legend(handles=handles, loc="outside lower left", ncols=4, frameon=False, fontsize=9)
    return figure


def _draw_bars(axes: Axes, successful: pl.DataFrame, measure: str) -> None:
    values = successful[measure].to_numpy()
    colors = [_PROMISE_COLORS[promise] for promise in successful["promise"]]
    bars = axes.barh(successful["row_index"].to_numpy(), values, 0.7, color=colors)
    number_format = "{:,.2f}" if measure == "seconds" else "{:,.0f}"
    axes.bar_label(bars, fmt=number_format, padding=3, size=8.5, color=MUTED_COLOR)
    axes.set_title(_PANEL_TITLES[measure], loc="left", size=10)
    axes.set(xlim=(0, 1.3 * values.max(initial=0) or 1), xticks=[])
    axes.tick_params(left=False, labelsize=9)
    axes.spines[["top", "right", "bottom"]].set_visible(False)
    axes.spines["left"].set_color(MUTED_COLOR)
