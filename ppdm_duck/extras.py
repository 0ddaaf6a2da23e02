"""Optional dependencies."""

from collections.abc import Iterator
from contextlib import contextmanager

from ppdm_duck.errors import ExtraError


@contextmanager
def require_extra(extra: str) -> Iterator[None]:
    """Raise `ExtraError`, with the install command of `extra`, if an enclosed import fails."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise ExtraError(
            f"This needs {error.name}, which is not installed. In your clone of ppdm-duck, run: "
            f'pip install ".[{extra}]"'
        ) from None
