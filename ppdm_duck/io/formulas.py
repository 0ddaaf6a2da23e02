"""Escaping of CSV cells that a spreadsheet would evaluate as formulas."""

import polars as pl

# After a sign: a name, a call, an operator, a second sign that is no exponent's, or a cell in
# column E. Leading apostrophes match too, so that escaping is reversible.
_FORMULA = (
    r"'*(?:[=@\t\r\n]"
    r"|[+-](?s:.*[A-DF-Za-df-z(*/^&=<>]|(?:.*[^eE])?[+-].*[0-9]|\$?[eE]+\$?[0-9]))"
)
ESCAPED_FORMULA = f"^'({_FORMULA})"


def escape_formulas(cells: pl.Expr) -> pl.Expr:
    """Put an apostrophe before each formula."""
    return cells.str.replace(f"^{_FORMULA}", "'$0")


def unescape_formulas(cells: pl.Expr) -> pl.Expr:
    """Remove the apostrophes that `escape_formulas` added."""
    return cells.str.replace(ESCAPED_FORMULA, "$1")
