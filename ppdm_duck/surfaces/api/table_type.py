"""The type variable that gives a result the type of its input. Import it only for type checks."""

from typing import Any, Protocol, TypeVar

import polars as pl


class Tabular(Protocol):
    """Any table type that has `columns`."""

    @property
    def columns(self) -> Any: ...


TableT = TypeVar("TableT", bound=Tabular, default=pl.DataFrame)
