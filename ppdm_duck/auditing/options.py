"""All the options of `audit`, validated together."""

from dataclasses import dataclass

from ppdm_duck.counting.options import GroupingOptions, MatchingOptions
from ppdm_duck.hiding.options import HiddenBy, HidingConstraints
from ppdm_duck.io.columns import ColumnOptions
from ppdm_duck.options import NAME, SWITCH, declare_option, reject_conflicts


@dataclass(frozen=True)
class AuditConstraints(HidingConstraints):
    """The limits of `hide`, and the definition of hidden that `hide` takes from its method."""

    hidden_by: HiddenBy = declare_option(
        "support",
        NAME,
        "`support`; `confidence` if a rule is also hidden under `min_confidence`; or `interval` "
        "for the same test on the lower ends of a blocked release's counts.",
    )
    predicted: bool = declare_option(
        False, SWITCH, "Each secret is one item, and represents every rule that predicts it."
    )


@dataclass(frozen=True)
class AuditOptions:
    """The options that decide a verdict, the same on every interface."""

    columns: ColumnOptions
    constraints: AuditConstraints
    grouping: GroupingOptions
    matching: MatchingOptions

    def __post_init__(self) -> None:
        if self.columns.taxonomy is not None:
            reject_conflicts(self, self.constraints.find_taxonomy_conflicts())
