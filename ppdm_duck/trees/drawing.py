"""Draws a tree as an indented outline, which stays narrow at any depth."""

from collections.abc import Sequence
from typing import Any

from matplotlib import colormaps, style
from matplotlib.figure import Figure
from matplotlib.textpath import text_to_path

from ppdm_duck.auditing.report.colors import MUTED_COLOR, TEXT_COLOR
from ppdm_duck.plots.figure import NotebookFigure, select_fonts, truncate_label
from ppdm_duck.trees.outline import OutlineEntry
from ppdm_duck.trees.schema import FeatureSchema

# Lengths are in points.
_FONT_SIZE, _LINE_HEIGHT, _INDENT, _GAP, _MARGIN = 9, 18, 16, 8, 14
_MAX_LABEL_WIDTH = 56


@style.context("default")
def draw_outline(outline: Sequence[OutlineEntry], schema: FeatureSchema) -> Figure:
    """Draw one line per branch. Leaves are colored by class, and collapsed subtrees are dashed."""
    figure = NotebookFigure()
    axes = figure.add_axes((0, 0, 1, 1))
    axes.set_axis_off()

    def draw_text(x: float, y: float, text: str, **text_style: Any) -> float:
        """Draw `text` and return the x coordinate of its right edge."""
        text = truncate_label(text, _MAX_LABEL_WIDTH)
        text_style |= select_fonts([text])
        font = axes.text(
            x, y, text, size=_FONT_SIZE, color=TEXT_COLOR, va="center", **text_style
        ).get_fontproperties()
        return x + 1.05 * text_to_path.get_text_width_height_descent(text, font, ismath=False)[0]

    width = draw_text(0, 0, f"Decision tree for {schema.target}", fontweight="bold")
    last_y_by_depth: dict[int, int] = {}
    # The title represents the root, unless the root is the only node.
    for line_number, entry in enumerate(outline[1:] or outline, start=1):
        depth, y = max(entry.depth, 1), line_number * _LINE_HEIGHT
        x, connector_x = depth * _INDENT, (depth - 1) * _INDENT + _GAP / 2
        parent_y = last_y_by_depth.get(depth - 1, 0) + _LINE_HEIGHT / 2.5
        axes.plot(
            [connector_x, connector_x, x - 2], [parent_y, y, y], color=MUTED_COLOR, linewidth=0.7
        )
        last_y_by_depth[depth], right_edge = y, draw_text(x, y, entry.condition)
        if entry.outcome is not None:
            color = "white" if entry.label is None else colormaps["Set3"](entry.label % 12)
            border = {"edgecolor": MUTED_COLOR, "linestyle": "--" if entry.is_collapsed else "-"}
            box = {"boxstyle": "round,pad=0.25", "facecolor": color, "linewidth": 0.6, **border}
            right_edge = draw_text(right_edge + _GAP, y, entry.outcome, bbox=box)
        width = max(width, right_edge)
    axes.set(xlim=(-_MARGIN, width + 2 * _MARGIN), ylim=(y + _MARGIN, -_MARGIN))
    figure.set_size_inches((width + 3 * _MARGIN) / 72, (y + 2 * _MARGIN) / 72)
    return figure
