"""The report as one HTML page, with no scripts and no network requests."""

import re
from collections.abc import Sequence

from jinja2 import Environment, PackageLoader, StrictUndefined

from ppdm_duck.auditing.report.chart import draw_chart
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

_MAX_UNWRAPPED_LENGTH = 24
_NUMERIC_CELL = re.compile(r"(?:[\d\s.,%→-]|of|never)*")
_CSS_COLORS = {
    "text": TEXT_COLOR,
    "muted": MUTED_COLOR,
    "border": BORDER_COLOR,
    "shade": SHADE_COLOR,
    "passed": PASSED_COLOR,
    "failed": FAILED_COLOR,
}


def render_page(content: Content) -> str:
    """Render `content` as HTML, with the failed secrets first."""
    environment = Environment(
        loader=PackageLoader("ppdm_duck.auditing.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "printable": escape_control_codes,
        "column_classes": _list_column_classes,
    }
    secrets = content["secrets"]
    order = sorted(range(len(secrets)), key=lambda index: secrets[index]["hidden"])
    return environment.get_template("report.html.jinja").render(
        content,
        colors=_CSS_COLORS,
        chart_svg=draw_chart(content, order),
        secret_rows=[content["text"]["secrets"]["rows"][index] for index in order],
        failed_count=sum(not secret["hidden"] for secret in secrets),
    )


def _list_column_classes(rows: Sequence[Sequence[str]], column_count: int) -> list[str]:
    """Return each column's CSS classes: numbers are right-aligned, and only long text wraps."""
    classes = []
    for index in range(column_count):
        is_short = all(len(row[index]) <= _MAX_UNWRAPPED_LENGTH for row in rows)
        is_number = all(_NUMERIC_CELL.fullmatch(row[index]) for row in rows)
        classes.append(" ".join(["short"] * is_short + ["number"] * is_number))
    return classes
