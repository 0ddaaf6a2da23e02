"""Parse and format sequential patterns: `a, b -> c` is a together with b, and later c."""

import re
from collections.abc import Sequence
from typing import Any

from ppdm_duck import formatting, notation
from ppdm_duck.errors import SecretError

_QUOTED_ITEM_OR_ARROW = re.compile(r'(?:^|(?<=[,>]))\s*"(?:[^"]|"")*"|(->)')


def parse_pattern(text: str) -> list[list[str]]:
    """Split `text` into itemsets at the arrows. Text in double quotes is one item."""
    arrow_spans = [match.span() for match in _QUOTED_ITEM_OR_ARROW.finditer(text) if match[1]]
    bounds = [0, *(bound for span in arrow_spans for bound in span), len(text)]
    parts = [text[start:end] for start, end in zip(bounds[::2], bounds[1::2], strict=True)]
    try:
        parsed_parts = [notation.parse_pattern(part) for part in parts]
    except SecretError:
        parsed_parts = []
    itemsets = [itemset for itemset in parsed_parts if isinstance(itemset, list)]
    if len(itemsets) < len(parts):
        raise SecretError(
            "A secret is malformed. Write 'a, b -> c' for a together with b and later c, with "
            "double quotes around an item that contains a comma or an arrow."
        )
    return itemsets


def format_pattern(pattern: Sequence[Sequence[Any]]) -> str:
    """Format a pattern in the syntax that `parse_pattern` accepts."""
    return " -> ".join(", ".join(map(_format_item, itemset)) for itemset in pattern)


def _format_item(item: Any) -> str:
    text = formatting.format_itemset([item])
    return f'"{text}"' if "->" in text and not text.startswith('"') else text
