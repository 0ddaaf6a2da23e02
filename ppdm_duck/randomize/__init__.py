"""Add noise that protects individuals, and estimate patterns from the noisy data."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ppdm_duck.randomize.api import (
        baskets,
        distribution,
        itemsets,
        numbers,
        privacy,
        tree,
    )

__all__ = ["baskets", "distribution", "itemsets", "numbers", "privacy", "tree"]


def __getattr__(name: str) -> Any:
    """Import the API lazily, so that registering the macros does not import Numba."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.api"), name)
