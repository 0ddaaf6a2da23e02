"""Mine sequential patterns, hide the secret ones, and audit a release."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ppdm_duck.sequences.api import Audit, Release, audit, hide, mine, write_spmf

__all__ = ["Audit", "Release", "audit", "hide", "mine", "write_spmf"]


def __getattr__(name: str) -> Any:
    """Import the API lazily, so that registering the macros does not import Numba."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.api"), name)
