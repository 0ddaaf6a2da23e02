"""The plots of association rules: `scatter`, `graph` and `matrix`."""

from typing import Any

import numpy as np
import polars as pl
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch
from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from ppdm_duck.auditing.report.colors import (
    BORDER_COLOR,
    FAILED_COLOR,
    MUTED_COLOR,
    SHADE_COLOR,
    TEXT_COLOR,
)
from ppdm_duck.errors import OptionError
from ppdm_duck.plots.figure import (
    SECRET_MARKER_STYLE,
    add_color_scale,
    add_legend,
    create_figure,
    draw_dots,
    format_itemset_label,
    format_percent,
    select_fonts,
    set_log_ticks,
    truncate_label,
)
from ppdm_duck.plots.layout import compute_layout, select_curvature
from ppdm_duck.plots.ranking import rank_rules

_MAX_GRAPH_RULES, _MAX_GRAPH_ITEMS = 150, 300
_MAX_LINE_WIDTH, _MAX_ITEM_WIDTH = 18, 42
# Lengths are in points.
_FONT_SIZE, _CELL_WIDTH, _LINE_HEIGHT, _PADDING, _DOT_SIZE = 8.5, 5.8, 10.5, 8, 16
_MARGINS, _MIN_PLOT_SIZE = np.array([100, 70]), np.array([480, 200])
_BOX_STYLE = {"boxstyle": "round,pad=0.3", "facecolor": SHADE_COLOR, "edgecolor": BORDER_COLOR}

_MAX_MATRIX_RULES = 200
_MAX_AXIS_LABEL_WIDTH = 64
_INCHES_PER_LINE, _INCHES_PER_CELL = 0.24, 0.078

_MAX_SCATTER_RULES = 1_000_000
_MAX_LINEAR_SUPPORT_RATIO = 5  # Low, because most rules lie just above the support threshold.
_MAX_VECTOR_POINTS = 5000  # More would make an SVG or PDF file huge.


def scatter(
    rules: Any, *, secrets: Any = None, rank_by: str = "lift", top: int = _MAX_SCATTER_RULES
) -> Figure:
    """Plot each rule's support against its confidence.

    Where rules coincide, the best one determines the color.

    Args:
        rules: A table or file with `antecedent`, `consequent`, `support` and `confidence`.
        secrets: Itemsets or rules, as `hide` takes them. A rule gets a red ring if its two sides
            together contain a secret, ignoring case. Keep such a figure private.
        rank_by: The column that ranks and colors the rules. Darker is better: higher, or lower for
            `p_value` and `p_adjusted`. Null is gray.
        top: The number of rules to draw, at most 1,000,000.
            Up to a third is reserved for rules that contain a secret.

    Returns:
        A matplotlib figure.

    Raises:
        OptionError: `top` or `rank_by` is invalid.
        DataError: A column is absent, a rule lacks a side, or the items are bytes.
        SecretError: A secret is empty or contains a null.

    Example:
        >>> import ppdm_duck as ppdm
        >>> rules = ppdm.rules(ppdm.demo_store(), basket="order_id", item="sku", min_support=0.03)
        >>> figure = ppdm.plots.scatter(rules, secrets=[["skim milk", "green paper"]], top=12)
    """
    ranked = rank_rules(rules, secrets, rank_by, top, _MAX_SCATTER_RULES)
    figure, axes = create_figure(ranked, (8, 5.5))
    if not ranked.rule_count:
        return figure
    # Keep only the best rule at each point, and draw the best points last, on top.
    coordinates = ["support", "confidence"]
    rows = ranked.rows.drop_nulls(coordinates)
    dots = rows.unique(coordinates, keep="first", maintain_order=True).reverse()
    rings = rows.filter("is_secret").unique(coordinates, maintain_order=True)
    area = min(36, max(5, 700 / (dots.height + 1) ** 0.5))
    style: dict[str, Any] = {"rasterized": dots.height > _MAX_VECTOR_POINTS}
    colors = add_color_scale(figure, axes, dots["score"].to_numpy(), rank_by)
    axes.scatter(dots["support"], dots["confidence"], area, colors, linewidths=0, **style)
    style |= SECRET_MARKER_STYLE
    axes.scatter(rings["support"], rings["confidence"], (area**0.5 + 4) ** 2, **style)
    support = dots["support"].to_numpy()
    if 0 < support.min(initial=1) * _MAX_LINEAR_SUPPORT_RATIO < support.max(initial=0):
        axes.set_xscale("log")
        set_log_ticks(axes.xaxis, support.min(), support.max())
    axes.xaxis.set_major_formatter(format_percent)
    axes.yaxis.set_major_formatter(format_percent)
    axes.set(xlabel="support", ylabel="confidence")
    axes.grid(color=BORDER_COLOR, linewidth=0.6)
    add_legend(figure, ranked, show_sizes=False)
    return figure


def graph(rules: Any, *, secrets: Any = None, rank_by: str = "lift", top: int = 20) -> Figure:
    """Draw each rule as a dot, with lines from its antecedent and arrows to its consequent.

    A dot's size shows its rule's support. The edges of a rule that contains a secret are red.

    Args:
        rules: A table or file with `antecedent`, `consequent`, `support` and `confidence`.
        secrets: Itemsets or rules, as `hide` takes them. A rule gets a red ring if its two sides
            together contain a secret, ignoring case. Keep such a figure private.
        rank_by: The column that ranks and colors the rules. Darker is better: higher, or lower for
            `p_value` and `p_adjusted`. Null is gray.
        top: The number of rules to draw, at most 150.
            Up to a third is reserved for rules that contain a secret.

    Returns:
        A matplotlib figure.

    Raises:
        OptionError: `top` or `rank_by` is invalid, or the rules have more than 300 items.
        DataError: A column is absent, a rule lacks a side, or the items are bytes.
        SecretError: A secret is empty or contains a null.

    Example:
        >>> import ppdm_duck as ppdm
        >>> rules = ppdm.rules(ppdm.demo_store(), basket="order_id", item="sku", min_support=0.03)
        >>> figure = ppdm.plots.graph(rules, secrets=[["skim milk", "green paper"]], top=12)
    """
    ranked = rank_rules(rules, secrets, rank_by, top, _MAX_GRAPH_RULES)
    if not ranked.rule_count:
        return create_figure(ranked, (0, 0))[0]
    drawn_count = ranked.rows.height
    edges = [
        (rule, item, side == "consequent")
        for side in ("antecedent", "consequent")
        for rule, items in enumerate(ranked.rows[side].to_list())
        for item in items
    ]
    item_nodes = {
        item: drawn_count + index
        for index, item in enumerate(dict.fromkeys(edge[1] for edge in edges))
    }
    if len(item_nodes) > _MAX_GRAPH_ITEMS:
        raise OptionError(
            f"top={top} selects rules with {len(item_nodes):,} items, and a graph can show "
            f"{_MAX_GRAPH_ITEMS}. Lower top."
        )
    labels = {item: _wrap_label(item) for item in item_nodes}
    sizes = np.array(
        [(_DOT_SIZE, _DOT_SIZE)] * drawn_count
        + [_measure_label(lines) for lines in labels.values()]
    )
    centers, extent = compute_layout(
        sizes, np.array([(rule, item_nodes[item]) for rule, item, _ in edges])
    )
    plot_size = np.maximum(extent, _MIN_PLOT_SIZE)
    centers = (centers - extent / 2) * (1, -1) + plot_size / 2
    figure, axes = create_figure(ranked, tuple((plot_size + _MARGINS) / 72))
    axes.set(xlim=(0, plot_size[0]), ylim=(0, plot_size[1]), xticks=[], yticks=[])
    draw_dots(figure, axes, ranked, *centers[:drawn_count].T)
    style = select_fonts(line for lines in labels.values() for line in lines)
    style |= {
        "ha": "center",
        "va": "center",
        "size": _FONT_SIZE,
        "color": TEXT_COLOR,
        "bbox": _BOX_STYLE,
    }
    boxes = {
        item: axes.text(x, y, "\n".join(lines), **style).get_bbox_patch()
        for (item, lines), (x, y) in zip(labels.items(), centers[drawn_count:], strict=True)
    }
    for rule, item, is_consequent in edges:
        arrow = FancyArrowPatch(
            centers[rule],
            centers[item_nodes[item]],
            arrowstyle="-|>" if is_consequent else "-",
            connectionstyle=f"arc3,rad={select_curvature(centers, sizes, rule, item_nodes[item])}",
            patchB=boxes[item],
            shrinkA=0,
            shrinkB=0,
            mutation_scale=10,
            linewidth=1 if is_consequent else 0.7,
            color=FAILED_COLOR if ranked.rows["is_secret"][rule] else MUTED_COLOR,
            alpha=0.9 if is_consequent else 0.6,
        )
        axes.add_artist(arrow).set_in_layout(False)
    return figure


def matrix(rules: Any, *, secrets: Any = None, rank_by: str = "lift", top: int = 30) -> Figure:
    """Draw each rule as a dot, in the row of its antecedent and the column of its consequent.

    A dot's size shows its rule's support.

    Args:
        rules: A table or file with `antecedent`, `consequent`, `support` and `confidence`.
        secrets: Itemsets or rules, as `hide` takes them. A rule gets a red ring if its two sides
            together contain a secret, ignoring case. Keep such a figure private.
        rank_by: The column that ranks and colors the rules. Darker is better: higher, or lower for
            `p_value` and `p_adjusted`. Null is gray.
        top: The number of rules to draw, at most 200.
            Up to a third is reserved for rules that contain a secret.

    Returns:
        A matplotlib figure.

    Raises:
        OptionError: `top` or `rank_by` is invalid.
        DataError: A column is absent, a rule lacks a side, or the items are bytes.
        SecretError: A secret is empty or contains a null.

    Example:
        >>> import ppdm_duck as ppdm
        >>> rules = ppdm.rules(ppdm.demo_store(), basket="order_id", item="sku", min_support=0.03)
        >>> figure = ppdm.plots.matrix(rules, secrets=[["skim milk", "green paper"]], top=12)
    """
    ranked = rank_rules(rules, secrets, rank_by, top, _MAX_MATRIX_RULES)
    if not ranked.rule_count:
        return create_figure(ranked, (0, 0))[0]
    x, column_labels = _index_itemsets(ranked.rows["consequent"])
    # Antecedents are grouped by their best consequent, so related rules form blocks.
    column_order = x.arg_sort()
    y, row_labels = _index_itemsets(ranked.rows["antecedent"][column_order])
    row_label_inches, column_label_inches = (
        max(map(cell_len, labels)) * _INCHES_PER_CELL for labels in (row_labels, column_labels)
    )
    width = (
        max(row_label_inches, column_label_inches * 0.7)
        + len(column_labels) * _INCHES_PER_LINE
        + 1.6
    )
    height = column_label_inches * 0.7 + max(len(row_labels), 6) * _INCHES_PER_LINE + 1.3
    figure, axes = create_figure(ranked, (max(width, 8), height))
    draw_dots(figure, axes, ranked, x.to_numpy(), y[column_order.arg_sort()].to_numpy())
    text_style = select_fonts([*row_labels, *column_labels])
    axes.set_xticks(
        range(len(column_labels)),
        column_labels,
        rotation=45,
        ha="right",
        rotation_mode="anchor",
        **text_style,
    )
    axes.set_yticks(range(len(row_labels)), row_labels, **text_style)
    axes.set(xlim=(-0.6, len(column_labels) - 0.4), ylim=(len(row_labels) - 0.4, -0.6))
    axes.set(xlabel="consequent", ylabel="antecedent")
    axes.tick_params(length=0)
    axes.grid(color=BORDER_COLOR, linewidth=0.6)
    return figure


def _index_itemsets(sides: pl.Series) -> tuple[pl.Series, list[str]]:
    """Number the distinct itemsets by first occurrence. Return the indices and the labels."""
    itemsets = list(map(tuple, sides.to_list()))
    indices = {itemset: index for index, itemset in enumerate(dict.fromkeys(itemsets))}
    labels = [format_itemset_label(list(itemset), _MAX_AXIS_LABEL_WIDTH) for itemset in indices]
    return pl.Series([indices[itemset] for itemset in itemsets]), labels


def _wrap_label(name: str) -> list[str]:
    lines = Text(truncate_label(name, _MAX_ITEM_WIDTH)).wrap(
        Console(), _MAX_LINE_WIDTH, overflow="fold"
    )
    return [line.plain.strip() for line in lines]


def _measure_label(lines: list[str]) -> tuple[float, float]:
    """Return the width and height of a label's box, in points."""
    return max(map(cell_len, lines)) * _CELL_WIDTH + _PADDING, len(lines) * _LINE_HEIGHT + _PADDING
