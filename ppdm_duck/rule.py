"""The association rule type."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Rule:
    """An association rule: baskets that contain `antecedent` tend to contain `consequent`.

    Args:
        antecedent: The items of the left side.
        consequent: The items of the right side.

    Example:
        >>> import ppdm_duck as ppdm
        >>> ppdm.Rule(["skim milk"], ["green paper"])
        Rule(antecedent=['skim milk'], consequent=['green paper'])
    """

    antecedent: Collection[Any]
    consequent: Collection[Any]
