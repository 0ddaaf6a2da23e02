"""An SVG chart of each secret's measures and limits, with text elements rather than paths."""

import warnings
from collections.abc import Sequence
from io import StringIO
from typing import Any, NamedTuple

from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, NullLocator, StrMethodFormatter
from rich.console import Console
from rich.text import Text

from ppdm_duck.auditing.report.colors import (
    BORDER_COLOR,
    FAILED_COLOR,
    MUTED_COLOR,
    PASSED_COLOR,
    SHADE_COLOR,
    TEXT_COLOR,
)
from ppdm_duck.auditing.report.content import Content
from ppdm_duck.formatting import escape_control_codes

# Lengths are in points. The browser chooses the font, so names get a fixed column of their own.
_WIDTH, _TOP_MARGIN, _BOTTOM_MARGIN, _PANEL_GAP = 720, 66, 22, 26
_LINE_HEIGHT, _CHARACTER_WIDTH = 12, 6.3
_MAX_NAME_WIDTH, _MAX_NAME_LINES = 40, 2
_MAX_LINEAR_RANGE = 25
_TITLES = {"count": "Support count", "lift": "Lift", "confidence": "Confidence"}
_MATPLOTLIB_SETTINGS = {
    "svg.fonttype": "none",
    "svg.hashsalt": "ppdm",
    "text.parse_math": False,
    "font.size": 9,
    "text.color": TEXT_COLOR,
    "xtick.labelcolor": MUTED_COLOR,
}
_DOT: dict[str, Any] = {"linestyle": "none", "marker": "o", "markersize": 6.5, "clip_on": False}
_MARKER_STYLES: dict[str, dict[str, Any]] = {
    "Before": {**_DOT, "color": MUTED_COLOR, "markerfacecolor": "white"},
    "After: limit satisfied": {**_DOT, "color": PASSED_COLOR},
    "After: limit violated": {**_DOT, "color": FAILED_COLOR, "marker": "X", "markersize": 8},
}


class _Row(NamedTuple):
    row_index: int
    before: float | None
    after: float | None
    limit: float
    is_violated: bool


def draw_chart(content: Content, order: Sequence[int]) -> str:
    """Return an `svg` element with a row per secret index in `order`, and a panel per measure."""
    panels = {
        measure: rows for measure in _TITLES if (rows := _build_rows(content, order, measure))
    }
    # With `predicted`, the limits apply to rules rather than to the secrets' counts.
    if not panels or content["promise"]["predicted"]:
        return ""
    names = [_wrap_name(content["text"]["secrets"]["rows"][index][0]) for index in order]
    svg = StringIO()
    with style.context(["default", _MATPLOTLIB_SETTINGS]), warnings.catch_warnings():
        # Matplotlib only measures the text. The browser draws it, in fonts that have the glyphs.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        empty_metadata = dict.fromkeys(["Creator", "Date", "Format", "Type"])
        _build_figure(names, panels).savefig(svg, format="svg", metadata=empty_metadata)
    return svg.getvalue()[svg.getvalue().index("<svg") :]


def _build_rows(content: Content, order: Sequence[int], measure: str) -> list[_Row]:
    violating_secrets = {
        tuple(check["secret"])
        for check in content["failed_checks"]
        if measure == (check["measure"] if check["measure"] in _TITLES else "count")
    }
    secrets = (content["secrets"][index] for index in order)
    return [
        _Row(row_index, *values, tuple(secret["secret"]) in violating_secrets)
        for row_index, secret in enumerate(secrets)
        if (values := _get_measure_values(secret, measure))
    ]


def _get_measure_values(
    secret: Content, measure: str
) -> tuple[float | None, float | None, float] | None:
    """Return the values before and after, and the limit. Of several ratios, use the highest."""
    if measure == "count":
        limit = secret["threshold"]
        return None if limit is None else (secret["count_before"], secret["count_after"], limit)
    if not (limits := [each for each in secret["ceilings"] if each["measure"] == measure]):
        return None
    before, after = (
        max((each[side] for each in limits if each[side] is not None), default=None)
        for side in ("before", "after")
    )
    return before, after, limits[0]["ratio"]


def _wrap_name(name: str) -> list[Text]:
    lines = list(Text(escape_control_codes(name)).wrap(Console(), _MAX_NAME_WIDTH, overflow="fold"))
    if len(lines) > _MAX_NAME_LINES:
        lines[_MAX_NAME_LINES - 1].append("…")
    return lines[:_MAX_NAME_LINES]


def _build_figure(names: list[list[Text]], panels: dict[str, list[_Row]]) -> Figure:
    row_height = _LINE_HEIGHT * max(map(len, names)) + (6 if len(names) > 10 else 16)
    body_height = row_height * len(names)
    height = _TOP_MARGIN + body_height + _BOTTOM_MARGIN
    left = _CHARACTER_WIDTH * max(line.cell_len for name in names for line in name) + _PANEL_GAP
    panel_stride = (_WIDTH + _PANEL_GAP / 2 - left) / len(panels)
    figure = Figure(figsize=(_WIDTH / 72, height / 72))

    def add_axes(start: float, width: float) -> Axes:
        axes = figure.add_axes(
            (start / _WIDTH, _BOTTOM_MARGIN / height, width / _WIDTH, body_height / height)
        )
        axes.set(ylim=(len(names) - 0.5, -0.5), yticks=[], frame_on=False)
        return axes

    _draw_names(add_axes(0, _WIDTH), names)
    for number, (measure, rows) in enumerate(panels.items()):
        axes = add_axes(left + number * panel_stride, panel_stride - _PANEL_GAP)
        _draw_markers(axes, rows)
        _draw_scale(axes, measure, rows)
        axes.tick_params(length=0, labeltop=True, labelbottom=len(names) > 10)
    _draw_legend(figure)
    return figure


def _draw_names(axes: Axes, names: list[list[Text]]) -> None:
    axes.set(xlim=(0, _WIDTH), xticks=[])
    for row_index, name in enumerate(names):
        axes.text(5, row_index, "\n".join(line.plain.strip() for line in name), va="center")
        if row_index % 2 == 0:
            axes.axhspan(row_index - 0.5, row_index + 0.5, color=SHADE_COLOR, linewidth=0)


def _draw_markers(axes: Axes, rows: list[_Row]) -> None:
    row_indices = [row.row_index for row in rows]
    tops, bottoms = ([row_index + offset for row_index in row_indices] for offset in (-0.5, 0.5))
    axes.vlines([row.limit for row in rows], tops, bottoms, color=TEXT_COLOR, linewidth=1.3)
    for row in rows:
        if row.before is not None and row.after is not None:
            axes.plot([row.before, row.after], [row.row_index] * 2, color=MUTED_COLOR, alpha=0.45)
    points = (
        [(row.before, row.row_index) for row in rows],
        [(row.after, row.row_index) for row in rows if not row.is_violated],
        [(row.after, row.row_index) for row in rows if row.is_violated],
    )
    for marker_points, marker_style in zip(points, _MARKER_STYLES.values(), strict=True):
        if known_points := [point for point in marker_points if point[0] is not None]:
            axes.plot(*zip(*known_points, strict=True), **marker_style)


def _draw_scale(axes: Axes, measure: str, rows: list[_Row]) -> None:
    title = _TITLES[measure]
    highest = max(value or 0 for row in rows for value in (row.before, row.after, row.limit))
    if measure == "confidence":
        axes.set(xlim=(0, 1), xticks=[0, 0.25, 0.5, 0.75, 1])
    elif highest > _MAX_LINEAR_RANGE * max(1, min(row.limit for row in rows)):
        title += " (log scale)"
        axes.set_xscale("symlog", linthresh=1, linscale=0.4)  # Unlike log, it includes 0.
        axes.set_xlim(0, highest * 1.3)
        axes.xaxis.set_minor_locator(NullLocator())
    else:
        axes.set_xlim(0, highest * 1.06)
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=measure == "count", steps=[1, 2, 5]))
    tick_format = "{x:.0%}" if measure == "confidence" else "{x:,.10g}"
    axes.xaxis.set_major_formatter(StrMethodFormatter(tick_format))
    axes.set_axisbelow(True)
    axes.grid(axis="x", color=BORDER_COLOR, linewidth=0.6)
    axes.set_title(title, loc="left", y=1, pad=21, fontsize=9.5, fontweight="bold")


def _draw_legend(figure: Figure) -> None:
    limit = {"linestyle": "none", "marker": "|", "markersize": 11, "markeredgewidth": 1.3}
    marker_styles = {**_MARKER_STYLES, "Threshold or limit": {**limit, "color": TEXT_COLOR}}
    handles = [
        Line2D([], [], label=label, **marker_style) for label, marker_style in marker_styles.items()
    ]
    figure.legend(
        handles=handles,
        loc="upper left",
        ncols=len(handles),
        frameon=False,
        borderaxespad=0,
        handletextpad=0.1,
        columnspacing=1,
    )
