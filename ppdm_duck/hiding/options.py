"""The options of `hide` that set the limits, the method and the damage budget."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

from ppdm_duck.counting.options import Missing, declare_missing_option
from ppdm_duck.counting.threshold import Threshold
from ppdm_duck.errors import OptionError
from ppdm_duck.notation import parse_pattern
from ppdm_duck.options import (
    ALL_BACKENDS,
    COLUMN,
    COUNT,
    FRACTION,
    LIVE_BACKENDS,
    NAME,
    NUMBER,
    SWITCH,
    TEXT,
    Flag,
    declare_option,
)
from ppdm_duck.validation import (
    Proportion,
    check_choice,
    check_count,
    check_proportion,
    format_sql_decimal,
    is_number,
)

DEFAULT_DAMAGE_SUPPORT = 0.01
MAX_MARGIN = 0.5

HiddenBy = Literal["support", "confidence", "interval"]
# A band is the lower and upper quartile of comparable itemsets' lifts. The key is a secret's hash.
LiftBands = Mapping[str, Sequence[float]]


def _parse_lift(text: str) -> float | str:
    with suppress(ValueError):
        return float(text)
    return text


@dataclass(frozen=True)
class HidingConstraints(Threshold):
    """The limits that every secret must satisfy in the release."""

    min_confidence: Proportion | None = declare_option(
        None,
        FRACTION,
        "The lowest confidence that the recipient mines at. The audit counts lost and ghost rules "
        "from it, and methods that hide by confidence or by blocking bring rules under it.",
        LIVE_BACKENDS,
    )
    disclosure: Proportion | Sequence[Proportion] | None = declare_option(
        None,
        Flag(list[float], "FRACTION", lambda values: values[0] if len(values) == 1 else values),
        "The fraction of a secret's baskets that may keep it, for all secrets or for each. It "
        "replaces the threshold, so a secret may stay frequent.",
        ALL_BACKENDS,
    )
    max_lift: Proportion | Literal["typical"] | None = declare_option(
        None,
        Flag(str, "X", _parse_lift),
        "An upper limit on each secret's lift at any support, or `typical` for the lift of "
        "comparable non-sensitive itemsets.",
    )
    max_confidence: Proportion | None = declare_option(
        None, FRACTION, "An upper limit on each secret's confidence at any support."
    )
    damage_support: Proportion | None = declare_option(
        None,
        FRACTION,
        "Without a threshold, the support from which lost itemsets count; "
        f"{DEFAULT_DAMAGE_SUPPORT} by default.",
    )
    block_inference: bool = declare_option(
        False,
        SWITCH,
        "Also hide one pair inside each secret of three or more items.",
        LIVE_BACKENDS,
    )
    # The bands for `max_lift="typical"` that were already computed: those stored in a ledger or,
    # in the audit of a `Release`, those that `hide` used.
    earlier_bands: LiftBands = field(default_factory=dict)
    # `hide` takes these two from its method. `AuditConstraints` makes them options.
    hidden_by: HiddenBy = "support"
    predicted: bool = False  # whether each secret is an item and covers all rules that predict it

    def __post_init__(self) -> None:
        for name in ("min_confidence", "max_confidence", "damage_support"):
            if getattr(self, name) is not None:
                check_proportion(name, getattr(self, name))
        for fraction in self.disclosure_fractions:
            check_proportion("disclosure", fraction)
        lift = self.max_lift
        if lift not in (None, "typical") and not (is_number(lift) and float(lift) > 0):
            raise OptionError(f"max_lift must be a number above 0, or 'typical'; got {lift!r}.")
        check_choice("hidden_by", self.hidden_by, get_args(HiddenBy))
        super().__post_init__()

    def find_conflicts(self) -> Iterator[str]:
        """Yield a message for each invalid combination of options."""
        yield from super().find_conflicts()
        if not (self.has_threshold or self.has_ratio_limits) and self.disclosure is None:
            yield (
                "Set a threshold (min_support or min_count), a ratio limit (max_lift or "
                "max_confidence), or both; got neither. There is no default, as it depends on the "
                "recipient: choose the lowest threshold that they would mine at."
            )
        if self.damage_support is not None and (self.has_threshold or not self.damage_support):
            yield (
                "damage_support must be above 0, and excludes min_support and min_count; got "
                f"{self.damage_support!r}."
            )
        if self.disclosure is not None and (self.has_ratio_limits or self.block_inference):
            yield (
                "disclosure excludes max_lift, max_confidence and block_inference; got "
                f"disclosure={self.disclosure!r}."
            )
        if self.hidden_by == "support":
            if self.predicted:
                yield "predicted requires hidden_by='confidence' or 'interval'; got 'support'."
            return
        if self.has_ratio_limits or self.disclosure is not None or self.block_inference:
            yield (
                f"hidden_by={self.hidden_by!r} excludes max_lift, max_confidence, disclosure and "
                "block_inference."
            )
        if not self.min_confidence and (self.hidden_by == "confidence" or self.predicted):
            yield (
                f"hidden_by={self.hidden_by!r} requires min_confidence in (0, 1]; got "
                f"{self.min_confidence!r}."
            )

    def find_taxonomy_conflicts(self) -> Iterator[str]:
        """Yield a message if these limits cannot be applied under a taxonomy."""
        if self.has_ratio_limits or self.hidden_by != "support":
            yield (
                "With a taxonomy, secrets are hidden by support alone: it excludes max_lift, "
                "max_confidence, and hiding by confidence or by blocking."
            )

    @property
    def has_ratio_limits(self) -> bool:
        """Whether lift or confidence is bounded."""
        return self.max_lift is not None or self.max_confidence is not None

    @property
    def damage_threshold(self) -> Threshold:
        """The threshold that a non-sensitive itemset must reach to be counted as lost."""
        if self.has_threshold:
            return Threshold(self.min_support, self.min_count)
        return Threshold(self.damage_support or DEFAULT_DAMAGE_SUPPORT)

    @property
    def disclosure_fractions(self) -> list[Proportion]:
        """The disclosure thresholds: none, one for all secrets, or one for each."""
        if self.disclosure is None:
            return []
        return list(self.disclosure) if isinstance(self.disclosure, Iterable) else [self.disclosure]

    @property
    def has_disclosure_per_secret(self) -> bool:
        """Whether each secret has a disclosure threshold of its own."""
        return isinstance(self.disclosure, Iterable)

    def format_seed_arguments(self, margin: Proportion) -> str:
        """Format the options that the default seed hashes, so that equal values give equal text."""
        decimals = map(
            format_sql_decimal,
            [self.min_support or 0, *(sorted(self.disclosure_fractions) or [margin])],
        )
        return " ".join([str(self.min_count or 0), *decimals])


@dataclass(frozen=True)
class MethodOptions:
    """A hiding method and its settings. An audit needs none of them."""

    method: str = declare_option(
        "search", NAME, "The algorithm that chooses the edits; `methods` lists them.", ALL_BACKENDS
    )
    margin: Proportion = declare_option(
        0.1,
        FRACTION,
        "Each secret gets a random target between `1 - 2 * margin` and `1 - margin` times its "
        f"limit. From 0 to {MAX_MARGIN}.",
        ALL_BACKENDS,
    )
    seed: int | str | None = declare_option(
        None,
        TEXT,
        "Draws the targets and breaks ties; keep it private. By default, a hash of the job.",
        ALL_BACKENDS,
    )
    effort: float | None = declare_option(
        None,
        NUMBER,
        "Scales the work of `search`; 1 by default. Higher values tend to lose fewer itemsets.",
        LIVE_BACKENDS,
    )
    window: int | None = declare_option(
        None, COUNT, "The number of baskets in a window of `swa`; all by default.", ALL_BACKENDS
    )
    protect: Any = declare_option(
        None,
        Flag(list[str], "PATTERN", lambda texts: list(map(parse_pattern, texts))),
        "Items that are never deleted, and patterns that must stay frequent.",
        LIVE_BACKENDS,
    )
    cost: str | None = declare_option(
        None,
        COLUMN,
        "A numeric column, such as revenue. Among solutions that lose equally few itemsets, "
        "`search` takes the one that deletes the least absolute cost.",
        LIVE_BACKENDS,
    )
    missing: Missing = declare_missing_option()

    def __post_init__(self) -> None:
        check_proportion("margin", self.margin, MAX_MARGIN)
        if not isinstance(self.cost, str | None):
            raise OptionError(f"cost must name one column; got a {type(self.cost).__name__}.")
        check_count("window", self.window)
        if self.effort is not None and not (is_number(self.effort) and self.effort > 0):
            raise OptionError(f"effort must be a number above 0; got {self.effort!r}.")


@dataclass(frozen=True)
class Budget:
    """The maximum acceptable damage. A job that exceeds it releases nothing."""

    max_lost: int | None = declare_option(
        None, COUNT, "Fail if more frequent non-sensitive itemsets are lost.", LIVE_BACKENDS
    )
    max_deletions: int | None = declare_option(
        None, COUNT, "Fail if more items are deleted.", ALL_BACKENDS
    )
    max_cost: Proportion | None = declare_option(
        None, NUMBER, "Fail if the deleted rows have a higher total `cost`.", LIVE_BACKENDS
    )

    def __post_init__(self) -> None:
        for name, limit in vars(self).items():
            if limit is not None and not (is_number(limit) and limit >= 0):
                raise OptionError(f"{name} must be a number of at least 0; got {limit!r}.")
