"""The result types that hiding in baskets, sequences and tables have in common."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

from ppdm_duck.formatting import Report


class Renderable(ABC):
    """A result that shows one report as text, in a terminal and in a notebook."""

    @abstractmethod
    def build_report(self) -> Report:
        """Return the report to show."""

    def __repr__(self) -> str:
        return self.build_report().render_text()

    def __rich__(self) -> Any:
        return self.build_report().render_terminal()

    def _repr_html_(self) -> str:
        return self.build_report().render_html()


class BaseAudit(Renderable):
    """The verification result of a release. Its truth value is `passed`. It names the secrets."""

    @property
    @abstractmethod
    def passed(self) -> bool:
        """Whether every secret is hidden."""

    def __bool__(self) -> bool:
        return self.passed


@dataclass(frozen=True, repr=False)
class BaseRelease[Data, Audit: BaseAudit]:
    """Sanitized data and its audit. Only `data` is safe to share."""

    data: Data
    audit: Audit

    def __repr__(self) -> str:
        return "<Release: share .data, and keep every other attribute private>"
