"""The colors that the HTML report, its chart and the plots share."""

TEXT_COLOR = "#1f2328"
MUTED_COLOR = "#59636e"
BORDER_COLOR = "#d8dee4"
SHADE_COLOR = "#f6f8fa"
PASSED_COLOR = "#1a7f37"
FAILED_COLOR = "#cf222e"
