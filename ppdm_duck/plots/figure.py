"""What all plots share: the figure, caption, color scale, legend, labels and fonts."""

from collections.abc import Iterable
from contextlib import suppress
from io import BytesIO
from typing import Any

import numpy as np
from matplotlib import colormaps, font_manager
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, LogNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter
from numpy.typing import NDArray
from rich.cells import cell_len, set_cell_size

from ppdm_duck.auditing.report.colors import FAILED_COLOR, MUTED_COLOR
from ppdm_duck.formatting import escape_control_codes
from ppdm_duck.mining.measures import is_higher_better
from ppdm_duck.plots.ranking import RankedRules

FloatArray = NDArray[np.float64]

# A ring as well as a color, so that the marker is visible in grayscale.
SECRET_MARKER_STYLE: dict[str, Any] = {
    "facecolors": "none",
    "edgecolors": FAILED_COLOR,
    "linewidths": 1.4,
}
_MAX_LINEAR_COLOR_RATIO = 25
# Label widths are in terminal cells, of which a CJK character takes two.
_MIN_ITEM_WIDTH = 16

_COLORMAP = ListedColormap(colormaps["YlGnBu"](np.linspace(0.25, 1, 256)), bad="lightgrey")


class NotebookFigure(Figure):
    """A figure that a notebook displays even if pyplot was never imported."""

    def _repr_png_(self) -> bytes:
        image = BytesIO()
        self.savefig(image, format="png")
        return image.getvalue()


def create_figure(ranked: RankedRules, size: tuple[float, float]) -> tuple[Figure, Axes]:
    """Create a captioned figure outside pyplot. Its axes are hidden if there are no rules."""
    figure = NotebookFigure(figsize=size if ranked.rule_count else (4, 1), layout="constrained")
    figure.suptitle(ranked.caption, x=0.01, ha="left", size=11, **select_fonts([ranked.caption]))
    axes = figure.add_subplot()
    axes.set_visible(ranked.rule_count > 0)
    axes.tick_params(labelsize=8.5, color=MUTED_COLOR)
    axes.spines[:].set_visible(False)
    axes.set_axisbelow(True)
    return figure, axes


def add_color_scale(figure: Figure, axes: Axes, scores: FloatArray, measure: str) -> FloatArray:
    """Add a color bar to `figure` and return each rule's color, darker for a better score."""
    finite = scores[np.isfinite(scores)]
    low, high = (float(finite.min()), float(finite.max())) if len(finite) else (0.0, 1.0)
    is_logarithmic = 0 < low * _MAX_LINEAR_COLOR_RATIO < high
    if not is_higher_better(measure) and high > 0:  # A p-value may round to 0.
        low, is_logarithmic = max(finite[finite > 0].min(initial=high), high * 1e-100), True
    palette = _COLORMAP if is_higher_better(measure) else _COLORMAP.reversed()
    scale = ScalarMappable((LogNorm if is_logarithmic else Normalize)(low, high), palette)
    height = min(1, 3.5 / figure.get_figheight())
    extend = "max" if np.isposinf(scores).any() else "neither"
    color_bar = figure.colorbar(scale, ax=axes, shrink=height, aspect=25, pad=0.02, extend=extend)
    label = truncate_label(measure, 40)
    color_bar.set_label(label, **select_fonts([label]))
    color_bar.ax.spines[:].set_visible(False)
    color_bar.ax.tick_params(labelsize=8.5)
    if is_logarithmic:
        set_log_ticks(color_bar.ax.yaxis, low, high)
    color_bar.ax.yaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    return np.asarray(scale.to_rgba(np.clip(scores, low, high)))


def set_log_ticks(axis: Any, low: float, high: float) -> None:
    """Put ticks on a logarithmic axis at powers of ten, and at 2 and 5 times those if they fit."""
    axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < low * 1000 else (1,)))
    axis.set_minor_formatter(NullFormatter())


def add_legend(figure: Figure, ranked: RankedRules, *, show_sizes: bool) -> None:
    """Add a legend for the secret marker and, if `show_sizes`, the smallest and largest dots."""

    def create_handle(label: str, area: float, **style: Any) -> Line2D:
        return Line2D([], [], ls="none", marker="o", ms=area**0.5, label=label, **style)

    supports = ranked.rows["support"].fill_null(0).to_numpy()
    area_by_support = {
        supports[index]: compute_dot_areas(ranked)[index]
        for index in (supports.argmin(), supports.argmax())
    }
    handles = [
        create_handle(f"support {format_percent(support, digits=3)}", area, color=MUTED_COLOR)
        for support, area in area_by_support.items()
        if show_sizes
    ]
    if ranked.sensitive_count:
        handles.append(
            create_handle(
                "holds a secret",
                90,
                mfc="none",
                mec=FAILED_COLOR,
                mew=SECRET_MARKER_STYLE["linewidths"],
            )
        )
    if handles:
        figure.legend(handles=handles, loc="outside lower left", ncols=3, frameon=False, fontsize=9)


def draw_dots(figure: Figure, axes: Axes, ranked: RankedRules, x: Any, y: Any) -> None:
    """Draw a dot per rule, sized by support and colored by score. Sensitive rules get a ring."""
    areas, is_secret = compute_dot_areas(ranked), ranked.rows["is_secret"].to_numpy()
    colors = add_color_scale(figure, axes, ranked.rows["score"].to_numpy(), ranked.measure)
    axes.scatter(x, y, areas, colors, linewidths=0, zorder=3)
    axes.scatter(
        x[is_secret],
        y[is_secret],
        (areas[is_secret] ** 0.5 + 4) ** 2,
        zorder=3,
        **SECRET_MARKER_STYLE,
    )
    add_legend(figure, ranked, show_sizes=True)


def compute_dot_areas(ranked: RankedRules) -> FloatArray:
    """Return each dot's area in square points, increasing with support from a visible minimum."""
    supports = ranked.rows["support"].fill_null(0).clip(0, 1).to_numpy()
    return np.asarray(30 + 120 * supports / (supports.max() or 1))


def format_percent(fraction: float, _: object = None, *, digits: int = 6) -> str:
    """Format a fraction of any size as a percentage. Matplotlib also passes a tick's index."""
    percentage = round(100 * fraction, 12) + 0  # A tick at zero may be slightly off, or negative.
    return np.format_float_positional(percentage, digits, fractional=False, trim="-") + "%"


def truncate_label(name: str, max_width: int) -> str:
    """Truncate `name` in the middle, since long names tend to differ at the start or the end."""
    text = escape_control_codes(name.strip())
    if cell_len(text) <= max_width:
        return text
    suffix = set_cell_size(text[::-1], (max_width - 1) // 2)[::-1]
    return f"{set_cell_size(text, max_width // 2).rstrip()}…{suffix.lstrip()}"


def format_itemset_label(items: list[str], max_width: int) -> str:
    """Join as many items as fit in `max_width` legibly, followed by the number omitted."""

    def fits_width(shown_items: list[str], width: int) -> bool:
        return sum(min(cell_len(item), width) + 2 for item in shown_items) - 2 <= max_width

    shown_count = max(
        n
        for n in range(1, min(len(items), max_width) + 1)
        if fits_width(items[:n], _MIN_ITEM_WIDTH)
    )
    item_width = max(
        width
        for width in range(_MIN_ITEM_WIDTH, max_width + 1)
        if fits_width(items[:shown_count], width)
    )
    label = ", ".join(truncate_label(item, item_width) for item in items[:shown_count])
    return f"{label} +{len(items) - shown_count}" if len(items) > shown_count else label


def select_fonts(texts: Iterable[str]) -> dict[str, Any]:
    """Return text properties: no markup, and the default font with fallbacks for missing glyphs."""
    default_font = font_manager.get_font(font_manager.findfont(font_manager.FontProperties()))
    families, missing_glyphs = (
        [default_font.family_name],
        _find_missing_glyphs(default_font, set("".join(texts)) - {"\n"}),
    )
    regular_fonts = (font for font in font_manager.fontManager.ttflist if _is_regular_font(font))
    for font in sorted(regular_fonts, key=lambda font: ("Sans" not in font.name, font.name)):
        if not missing_glyphs:
            break
        with suppress(OSError, RuntimeError):  # The list may name a font that was uninstalled.
            if (
                remaining := _find_missing_glyphs(font_manager.get_font(font.fname), missing_glyphs)
            ) != missing_glyphs:
                families, missing_glyphs = [*families, font.name], remaining
    return {"fontfamily": families, "parse_math": False, "usetex": False}


def _is_regular_font(font: font_manager.FontEntry) -> bool:
    return (
        font.style == "normal" and font.weight in (400, "normal") and "Last Resort" not in font.name
    )


def _find_missing_glyphs(font: FT2Font, characters: set[str]) -> set[str]:
    return {character for character in characters if not font.get_char_index(ord(character))}
