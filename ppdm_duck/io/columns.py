"""The column options, which locate a table's baskets and items, and column name matching."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, get_args

from ppdm_duck.errors import DataError, LayoutError, OptionError
from ppdm_duck.io.bins import Bins, parse_bins, validate_bins
from ppdm_duck.io.layouts import LAYOUT_TYPES, LayoutType
from ppdm_duck.options import (
    ALL_BACKENDS,
    COLUMNS,
    LIVE_BACKENDS,
    NAME,
    Flag,
    declare_option,
    reject_conflicts,
)
from ppdm_duck.validation import check_choice

Layout = Literal["rows", "lists", "onehot", "table", "lines"]
Names = str | Sequence[str]

BASKET = "basket"
ITEM = "item"
# A blocked release stores its unknowns here, not among its items, so no tool counts them.
UNKNOWN_COLUMN = "ppdm_unknown"
BLOCKED_RELEASE_MESSAGE = (
    f'The data is a blocked release, as it has the column "{UNKNOWN_COLUMN}". Read it with '
    "support, itemsets or rules, in SQL with intervals := true, or audit it with hidden_by set to "
    '"interval". To take every unknown as false, drop that column.'
)

# The names of the columns and row aliases that steps add beside a user's columns.
RESERVED_NAME_PATTERN = (
    "ppdm_(position|items|cells|names|flags|texts|blanks|is_new|is_current|is_row|left|rows?"
    "|pads|group|measures)"
)
RESERVED_NAME_MESSAGE = "is reserved for ppdm-duck's own columns. Rename that column."


@dataclass(frozen=True)
class ColumnOptions:
    """The options that say how to read a table. Without a basket, a row's position is its id."""

    basket: Names | None = declare_option(
        BASKET,
        COLUMNS,
        "The column or columns of the basket id. Without one, each row is a basket.",
        ALL_BACKENDS,
    )
    item: Names = declare_option(
        ITEM,
        COLUMNS,
        "The item column or, in the layouts `onehot` and `table`, the item columns.",
        ALL_BACKENDS,
    )
    layout: Layout | None = declare_option(
        None,
        NAME,
        "`rows` (one per item), `lists`, `onehot`, `table` (each `column=value` is an item) or "
        "`lines` (a text file with one basket per line). By default, as the item's type says.",
        LIVE_BACKENDS,
    )
    keep: Names = declare_option(
        (), COLUMNS, "Other columns to release. By default none is.", LIVE_BACKENDS
    )
    private: Names = ()  # read, but not released
    bins: Bins | None = declare_option(
        None,
        Flag(list[str], "COLUMN=EDGES", parse_bins),
        "In the layout `table`, the edges at which to cut each numeric column, such as 30,50.",
    )
    # A Polars frame after `open_source`. In a SQL macro, the name of a table.
    taxonomy: Any = declare_option(
        None,
        Flag(Path, "FILE"),
        "A table of `item` and `parent`. A basket then also holds its items' categories.",
    )

    def __post_init__(self) -> None:
        if self.layout is not None:
            check_choice("layout", self.layout, get_args(Layout))
        if self.bins is not None:
            object.__setattr__(self, "bins", validate_bins(self.bins))
        reject_conflicts(self, self._find_conflicts())

    def _find_conflicts(self) -> Iterator[str]:
        if not self.is_wide and len(self.item_columns) != 1:
            yield (
                "item must name one column unless layout is 'onehot' or 'table'; "
                f"got {self.item_columns}."
            )
        if self.bins is not None and not self.layout_type.derives_items:
            yield f"bins requires layout='table'; got layout={self.layout!r}."
        basket_names = {name.lower() for name in self.basket_columns}
        if any(name.lower() in basket_names for name in self.item_columns):
            yield (
                "basket and item name the same column; "
                f"got {self.basket_columns} and {self.item_columns}."
            )

    @property
    def layout_type(self) -> LayoutType:
        """The object that implements `layout`."""
        return LAYOUT_TYPES[self.layout]

    @property
    def is_wide(self) -> bool:
        """Whether a row's items are spread over several columns."""
        return self.layout_type.is_wide

    @property
    def has_derived_items(self) -> bool:
        """Whether items are derived from the data's values, by column and bin or by a taxonomy."""
        return self.layout_type.derives_items or self.taxonomy is not None

    @property
    def basket_columns(self) -> list[str]:
        """The columns that together identify a basket."""
        return ensure_list(self.basket)

    @property
    def item_columns(self) -> list[str]:
        """The item column or, for a wide table, its item columns if they were named."""
        return [] if self.is_wide and self.item == ITEM else ensure_list(self.item)

    @property
    def kept_columns(self) -> list[str]:
        """The other columns to release."""
        return ensure_list(self.keep)

    @property
    def attribute_columns(self) -> list[str]:
        """The columns that a recipient can group by: kept ones, and parts of a composite id."""
        parts = self.basket_columns if len(self.basket_columns) > 1 else []
        return list(dict.fromkeys([*parts, *self.kept_columns]))

    @property
    def withheld_columns(self) -> list[str]:
        """The private columns that are not also released."""
        released = {
            name.lower() for name in [*self.basket_columns, *self.item_columns, *self.kept_columns]
        }
        return [
            name
            for name in dict.fromkeys(ensure_list(self.private))
            if name.lower() not in released
        ]

    @property
    def all_columns(self) -> list[str]:
        """Every column that the options name, without duplicates."""
        return list(
            dict.fromkeys(
                [
                    *self.basket_columns,
                    *self.item_columns,
                    *self.kept_columns,
                    *self.withheld_columns,
                ]
            )
        )


def check_no_derived_items(columns: ColumnOptions, subject: str, advice: str) -> None:
    """Raise `OptionError` for a taxonomy or `layout="table"`, which `subject` would ignore."""
    if columns.has_derived_items:
        option = "layout='table'" if columns.taxonomy is None else "a taxonomy"
        raise OptionError(f"{subject} cannot take {option}. {advice}")


def check_column_names(names: Iterable[str]) -> None:
    """Raise `DataError` if a column to be read has an empty or a reserved name."""
    for name in names:
        if not name:
            raise DataError("A column to be read has an empty name. Rename or drop that column.")
        if re.fullmatch(RESERVED_NAME_PATTERN, name, re.IGNORECASE):
            raise DataError(f'The name "{name}" {RESERVED_NAME_MESSAGE}')


def match_column_names(name: str, columns: Iterable[str]) -> list[str]:
    """Return `[name]` if it is in `columns`, or else the matches ignoring case and outer spaces."""
    matches = [column for column in columns if column.strip().lower() == name.strip().lower()]
    return [name] if name in matches else matches


def resolve_column_name(name: str, columns: Sequence[str]) -> str:
    """Return the one name in `columns` that matches `name`, or raise `LayoutError`."""
    if len(matches := match_column_names(name, columns)) != 1:
        column_list = ", ".join(f'"{column}"' for column in columns[:40]) or "none"
        raise LayoutError(
            f'The data has no column "{name}". Its columns are: {column_list}.',
            "Set basket, item and keep to these names, or set layout.",
        )
    return matches[0]


def ensure_list(names: Names | None) -> list[str]:
    """Convert an option that takes one name or several to a list of names."""
    if isinstance(names, Iterable) and not isinstance(names, str):
        return [str(name) for name in names]
    return [] if names is None else [str(names)]  # pandas allows integers as names
