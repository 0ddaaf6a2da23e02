"""The options of mining, of evaluating rules and of recommending items."""

from collections.abc import Collection, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Literal, get_args

from ppdm_duck.counting.options import Missing
from ppdm_duck.counting.threshold import Threshold
from ppdm_duck.errors import OptionError
from ppdm_duck.io.columns import Names, ensure_list
from ppdm_duck.mining.measures import (
    COUNT_COLUMNS,
    DEFAULT_CORRECTION,
    RATIOS,
    Correction,
    Measures,
    check_measures,
    get_measure_columns,
)
from ppdm_duck.options import (
    ALL_BACKENDS,
    COLUMNS,
    COUNT,
    FRACTION,
    ITEMS,
    LIVE_BACKENDS,
    NAME,
    NAMES,
    NUMBER,
    declare_option,
    get_options,
)
from ppdm_duck.validation import (
    Proportion,
    check_choice,
    check_count,
    check_proportion,
    is_number,
)

ItemsetKind = Literal["all", "closed", "maximal", "generators"]
Pruning = Literal["redundant"]
Items = str | int | Sequence[str | int] | Collection[Any]

DEFAULT_RANK_BY = ("confidence", "support")
RECOMMENDATION_COLUMNS = ("basket", "rank", "item", "antecedent", "consequent")
_MEASURES_HELP = "More measures to add as columns, such as `conviction` or `fisher`, or `all`."
_CORRECTION_HELP = "Adjusts the p-values of `fisher`: `bonferroni`, `holm`, `bh`, `by` or `none`."
RESULT_LIMIT = 50_000_000
GROUP_COLUMN = "ppdm_group"  # the group number of each result row
UNLIMITED_LENGTH = 2**31

# The options that the basic kernels apply without a filtering pass over the itemsets.
_PLAIN_OPTIONS = {
    "min_support",
    "min_count",
    "min_len",
    "max_len",
    "min_confidence",
    "max_consequent_len",
}


@dataclass(frozen=True)
class ItemsetQuery(Threshold):
    """The options of `itemsets`. Lists of items or names are converted to tuples."""

    min_len: int = declare_option(1, COUNT, "The minimum number of items.", ALL_BACKENDS)
    max_len: int | None = declare_option(None, COUNT, "The maximum number of items.", ALL_BACKENDS)
    _: KW_ONLY
    kind: ItemsetKind = declare_option(
        "all", NAME, "Which itemsets: `all`, `closed`, `maximal` or `generators`.", LIVE_BACKENDS
    )
    top_k: int | None = declare_option(
        None, COUNT, "Return only this many, the most frequent. Needs no threshold.", LIVE_BACKENDS
    )
    contains: Items | None = declare_option(
        None, ITEMS, "Items that every result must have.", LIVE_BACKENDS
    )
    exclude: Items | None = declare_option(
        None, ITEMS, "Items to take out of the baskets.", LIVE_BACKENDS
    )
    missing: Missing = declare_option(
        "error", NAME, "If the data lacks a named item: `error`, or `ignore` it.", LIVE_BACKENDS
    )
    by: Names | None = declare_option(None, COLUMNS, "Columns whose groups are mined separately.")

    itemset_columns: ClassVar[tuple[str, ...]] = ("itemset",)
    item_options: ClassVar[tuple[str, ...]] = ("contains", "exclude")
    # The result columns and their types, as a kernel returns them to SQL.
    column_types: ClassVar[dict[str, str]] = {
        "itemset": "integer[]",
        "count": "bigint",
        "support": "double",
    }

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("kind", self.kind, get_args(ItemsetKind))
        check_choice("missing", self.missing, get_args(Missing))
        check_count("top_k", self.top_k)
        if not self.has_threshold and self.kind == "maximal":
            raise OptionError("kind='maximal' requires a threshold. Give min_support or min_count.")
        if not self.has_threshold and self.top_k is None:
            raise OptionError(
                "Mining needs a threshold. Give min_support, a fraction of the baskets such as "
                "0.01, or min_count, a number of baskets, or ask for the top_k most frequent."
            )
        self._check_range("len")
        for name in self.item_options:
            object.__setattr__(self, name, _parse_items(name, getattr(self, name)))
        object.__setattr__(self, "by", tuple(dict.fromkeys(ensure_list(self.by))) or None)

    @property
    def is_plain(self) -> bool:
        """Whether the query has only thresholds and the basic length limits."""
        return not self.advanced_options

    @property
    def advanced_options(self) -> list[str]:
        """The non-default options, other than the thresholds and the basic length limits."""
        options = get_options(type(self)).items()
        return [
            name
            for name, option in options
            if name not in _PLAIN_OPTIONS and getattr(self, name) != option.default
        ]

    @property
    def columns(self) -> list[str]:
        """The columns of the result, after those of `by`."""
        return list(self.column_types)

    @property
    def named_items(self) -> dict[str, tuple[Any, ...]]:
        """The items of each non-empty item option, by option name."""
        return {name: getattr(self, name) for name in self.item_options if getattr(self, name)}

    @property
    def length_range(self) -> tuple[int, int]:
        """The minimum and maximum number of items in a pattern, given all options."""
        return self._get_range("len")

    def _get_range(self, name: str) -> tuple[int, int]:
        minimum, maximum = (getattr(self, f"{bound}_{name}") for bound in ("min", "max"))
        return int(min(minimum or 1, UNLIMITED_LENGTH)), int(
            min(maximum or UNLIMITED_LENGTH, UNLIMITED_LENGTH)
        )

    def _check_range(self, name: str) -> None:
        for option in (f"min_{name}", f"max_{name}"):
            check_count(option, getattr(self, option))
        minimum, maximum = self._get_range(name)
        if minimum > maximum:
            raise OptionError(f"min_{name} must be at most max_{name}={maximum}; got {minimum}.")


@dataclass(frozen=True)
class RuleQuery(ItemsetQuery):
    """The options of `rules`. `min_len` and `max_len` count both sides together."""

    min_confidence: Proportion = declare_option(
        0, FRACTION, "The minimum confidence.", ALL_BACKENDS
    )
    max_consequent_len: int | None = declare_option(
        None, COUNT, "The maximum number of items in a consequent.", ALL_BACKENDS
    )
    _: KW_ONLY
    min_consequent_len: int = declare_option(
        1, COUNT, "The minimum number of items in a consequent.", LIVE_BACKENDS
    )
    min_antecedent_len: int = declare_option(
        1, COUNT, "The minimum number of items in an antecedent.", LIVE_BACKENDS
    )
    max_antecedent_len: int | None = declare_option(
        None, COUNT, "The maximum number of items in an antecedent.", LIVE_BACKENDS
    )
    antecedent: Items | None = declare_option(
        None, ITEMS, "The only items that an antecedent may have.", LIVE_BACKENDS
    )
    consequent: Items | None = declare_option(
        None, ITEMS, "The only items that a consequent may have.", LIVE_BACKENDS
    )
    min_lift: Proportion | None = declare_option(None, NUMBER, "The minimum lift.", LIVE_BACKENDS)
    prune: Pruning | None = declare_option(
        None,
        NAME,
        "`redundant` drops a rule if one with a subset of its antecedent is at least as confident.",
        LIVE_BACKENDS,
    )
    measures: Measures | None = declare_option(None, NAMES, _MEASURES_HELP, LIVE_BACKENDS)
    correction: Correction = declare_option(
        DEFAULT_CORRECTION, NAME, _CORRECTION_HELP, LIVE_BACKENDS
    )

    itemset_columns: ClassVar[tuple[str, ...]] = ("antecedent", "consequent")
    item_options: ClassVar[tuple[str, ...]] = (*ItemsetQuery.item_options, *itemset_columns)
    column_types: ClassVar[dict[str, str]] = {
        **dict.fromkeys(itemset_columns, "integer[]"),
        **dict.fromkeys(COUNT_COLUMNS, "bigint"),
        **dict.fromkeys(RATIOS, "double"),
    }

    def __post_init__(self) -> None:
        super().__post_init__()
        check_proportion("min_confidence", self.min_confidence)
        for side in self.itemset_columns:
            self._check_range(f"{side}_len")
            if getattr(self, side) == ():
                raise OptionError(f"{side} is empty. Name the items for that side, or omit it.")
        if self.min_lift is not None and not (is_number(self.min_lift) and self.min_lift >= 0):
            raise OptionError(f"min_lift must be a number of at least 0; got {self.min_lift!r}.")
        if self.prune is not None:
            check_choice("prune", self.prune, get_args(Pruning))
        measures = check_measures(self.measures, self.correction)
        object.__setattr__(self, "measures", measures or None)

    @property
    def columns(self) -> list[str]:
        """The columns of the result, after those of `by`."""
        return [*self.column_types, *get_measure_columns(self.measures)]

    def get_side_length_range(self, side: str) -> tuple[int, int]:
        """Return the minimum and maximum length of `side`, "antecedent" or "consequent"."""
        minimum, maximum = self._get_range(f"{side}_len")
        return minimum, min(maximum, len(self.named_items.get(side, ())) or maximum)

    @property
    def length_range(self) -> tuple[int, int]:
        """The minimum and maximum number of items in a rule, given all options."""
        (minimum, maximum), antecedent_range, consequent_range = (
            super().length_range,
            *map(self.get_side_length_range, self.itemset_columns),
        )
        return max(minimum, antecedent_range[0] + consequent_range[0]), min(
            maximum, antecedent_range[1] + consequent_range[1]
        )


@dataclass(frozen=True)
class EvaluationOptions:
    """The options of `evaluate`: what to compute besides support, confidence and lift."""

    measures: Measures | None = declare_option(None, NAMES, _MEASURES_HELP)
    correction: Correction = declare_option(DEFAULT_CORRECTION, NAME, _CORRECTION_HELP)

    def __post_init__(self) -> None:
        object.__setattr__(self, "measures", check_measures(self.measures, self.correction))

    @property
    def columns(self) -> list[str]:
        """The columns that follow the counts."""
        return [*RATIOS, *get_measure_columns(self.measures)]


@dataclass(frozen=True)
class RecommendationOptions:
    """The options of `recommend`: the number of items per basket, and how rules are ranked."""

    k: int = declare_option(5, COUNT, "The maximum number of items for each basket.")
    rank_by: Names = declare_option(
        DEFAULT_RANK_BY, COLUMNS, "The columns that rank the rules. Later ones break ties."
    )

    def __post_init__(self) -> None:
        check_count("k", self.k or 0)
        reserved_names = {"", *RECOMMENDATION_COLUMNS}
        if not self.score_columns or any(
            name.lower() in reserved_names for name in self.score_columns
        ):
            raise OptionError(
                "rank_by needs numeric columns of the rules, such as lift, with names other "
                f"than {', '.join(RECOMMENDATION_COLUMNS)}; got {self.rank_by!r}."
            )

    @property
    def score_columns(self) -> list[str]:
        """The columns to rank by."""
        return list(dict.fromkeys(ensure_list(self.rank_by)))


def _parse_items(name: str, value: Any) -> tuple[Any, ...] | None:
    if value is None:
        return None
    items = tuple(value) if _is_collection(value) else (value,)
    if any(item is None or _is_collection(item) for item in items):
        raise OptionError(
            f"{name} must be one item or one list of items; got a null or a list in it."
        )
    return items


def _is_collection(value: object) -> bool:
    return hasattr(value, "__iter__") and not isinstance(value, str | bytes)
