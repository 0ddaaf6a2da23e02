"""Generate the table of methods in the docs. Run this module to update the page."""

import re
from pathlib import Path

import ppdm_duck as ppdm

PAGE = Path(__file__).parents[2] / "docs" / "guides" / "methods.md"
_TABLE = re.compile(r"^\| Name \| Family .*\n(\|.*\n)*", re.MULTILINE)


def render_page() -> str:
    """Return the page's text with a current table."""
    methods = ppdm.methods()
    rows = [
        [column.capitalize() for column in methods.columns],
        ["---"] * methods.width,
        *(
            [f"`{name}`", *properties, ", ".join(engines), citation]
            for name, *properties, engines, citation in methods.rows()
        ),
    ]
    table = "".join(f"| {' | '.join(row)} |\n" for row in rows)
    text, replacement_count = _TABLE.subn(lambda _: table, PAGE.read_text(encoding="utf-8"))
    assert replacement_count == 1
    return text


if __name__ == "__main__":
    PAGE.write_text(render_page(), encoding="utf-8")
