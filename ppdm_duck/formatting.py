"""Reports for a terminal or a notebook. User text is escaped, never interpreted as markup."""

import re
from dataclasses import dataclass
from html import escape
from typing import Any

from rich import box
from rich.console import Console, Group
from rich.table import Column, Table
from rich.text import Text


@dataclass(frozen=True)
class TextTable:
    """A table of strings, with the row labels in its first column."""

    header: list[str]
    rows: list[list[str]]


@dataclass(frozen=True)
class Report:
    """A headline, coloured unless `passed` is None, followed by tables and paragraphs."""

    passed: bool | None
    headline: str
    parts: list[TextTable | str]

    def render_terminal(self) -> Group:
        """Return the report as a Rich renderable."""
        style = {True: "bold green", False: "bold red", None: "bold"}[self.passed]
        headline = Text(self.headline, style=style)
        parts = (
            Text(escape_control_codes(part)) if isinstance(part, str) else build_rich_table(part)
            for part in self.parts
        )
        return Group(headline, *parts)

    def render_text(self) -> str:
        """Return the report as plain text."""
        console = Console(color_system=None, force_jupyter=False, width=100)
        with console.capture() as captured:
            console.print(self.render_terminal())
        return "\n".join(line.rstrip() for line in captured.get().splitlines())

    def render_html(self) -> str:
        """Return the report as HTML. The notebook styles its tables."""
        colour = {True: "#1a7f37", False: "#cf222e", None: "inherit"}[self.passed]
        parts = (
            f"<p>{escape(part)}</p>" if isinstance(part, str) else _render_html_table(part)
            for part in self.parts
        )
        headline = f'<p style="color:{colour}"><strong>{escape(self.headline)}</strong></p>'
        return f'<div class="tex2jax_ignore mathjax_ignore">{headline}{"".join(parts)}</div>'


def build_rich_table(text_table: TextTable) -> Table:
    """Convert `text_table` for Rich, so that no cell acts as markup or as a control code."""
    columns = (
        Column(Text(escape_control_codes(name)), overflow="fold") for name in text_table.header
    )
    table = Table(*columns, box=box.SIMPLE_HEAD, collapse_padding=True, pad_edge=False)
    for row in text_table.rows:
        table.add_row(*(Text(escape_control_codes(cell)) for cell in row))
    return table


def format_itemset(items: list[Any]) -> str:
    """Format `items` in the command line's notation, with quotes where they are needed."""
    texts = map(str, items)
    return ", ".join(
        '"' + text.replace('"', '""') + '"' if re.search(r'[,"]|=>|^\s|\s$|^$', text) else text
        for text in texts
    )


def _render_html_table(table: TextTable) -> str:
    def render_row(cells: list[str], tag: str) -> str:
        joined = "".join(f'<{tag} style="text-align:left">{escape(cell)}</{tag}>' for cell in cells)
        return f"<tr>{joined}</tr>"

    body = "".join(render_row(cells, "td") for cells in table.rows)
    return f"<table><thead>{render_row(table.header, 'th')}</thead><tbody>{body}</tbody></table>"


def escape_control_codes(text: str) -> str:
    """Replace each control character in `text` with its Python escape sequence."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda control: repr(control[0])[1:-1], text)
