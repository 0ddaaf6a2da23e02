"""The text notation of secrets and patterns, for the command line and policy files."""

import re

from ppdm_duck.errors import SecretError
from ppdm_duck.rule import Rule

_ITEM_AND_SEPARATOR = re.compile(r'\s*(?:"((?:[^"]|"")*)"|([^",\s][^,]*?))\s*(,|=>|\Z)')


def parse_pattern(text: str) -> list[str] | Rule:
    """Parse `a, b => c` as a rule, or `a, b` as an itemset. Text in double quotes is one item."""
    sides: list[list[str]] = [[]]
    offset, separator = 0, ","
    while separator and (match := _ITEM_AND_SEPARATOR.match(text, offset)):
        quoted, unquoted, separator = match.groups()
        if unquoted and unquoted.startswith("=>"):
            separator = ","
            break
        sides[-1].append(unquoted or quoted.replace('""', '"'))
        sides += [[]] * (separator == "=>")
        offset = match.end()
    if separator or len(sides) > 2:
        raise SecretError(
            "A secret or pattern is malformed. Write 'a, b => c' for a rule or 'a, b' for an "
            "itemset, with double quotes around an item that contains a comma or an arrow."
        )
    return Rule(*sides) if len(sides) == 2 else sides[0]
