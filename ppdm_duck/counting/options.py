"""The options for grouping baskets and for matching patterns."""

from dataclasses import dataclass
from typing import Any, Literal

from ppdm_duck.io.columns import Names, ensure_list
from ppdm_duck.options import ALL_BACKENDS, COLUMN, COLUMNS, COUNT, NAME, declare_option
from ppdm_duck.validation import check_choice, check_count

Missing = Literal["error", "ignore"]


@dataclass(frozen=True)
class GroupingOptions:
    """The groups of baskets in which the constraints must hold, besides the whole table."""

    by: Names = declare_option(
        (),
        COLUMNS,
        "Columns in whose groups the constraints must hold too. Each needs one value per basket.",
        ALL_BACKENDS,
    )
    period: str | None = declare_option(
        None,
        COLUMN,
        "A column of periods, such as weeks. A support threshold holds in any union of them.",
        ALL_BACKENDS,
    )
    min_group_count: int = declare_option(
        5, COUNT, "The lowest threshold in a group. Lower counts are exempt.", ALL_BACKENDS
    )

    def __post_init__(self) -> None:
        check_count("min_group_count", self.min_group_count)

    @property
    def column_names(self) -> list[str]:
        """The columns that must be read."""
        return [*ensure_list(self.by), *ensure_list(self.period)]


def declare_missing_option() -> Any:
    """Return the field of the option `missing`, which several options classes have."""
    help_text = "If the data lacks an item of a secret: `error`, or `ignore` it."
    return declare_option("error", NAME, help_text, ALL_BACKENDS)


@dataclass(frozen=True)
class MatchingOptions:
    """How the items of secrets are looked up in the data."""

    missing: Missing = declare_missing_option()

    def __post_init__(self) -> None:
        check_choice("missing", self.missing, ("error", "ignore"))
