"""Plots of association rules, as matplotlib figures. They require the extra `plots`."""

from ppdm_duck.extras import require_extra

with require_extra("plots"):
    from ppdm_duck.plots.rules import graph, matrix, scatter

__all__ = ["graph", "matrix", "scatter"]
