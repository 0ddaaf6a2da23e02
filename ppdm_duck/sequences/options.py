"""The options for reading events and mining sequential patterns."""

from dataclasses import dataclass

from ppdm_duck.counting.threshold import Threshold
from ppdm_duck.errors import OptionError
from ppdm_duck.io.columns import ITEM, Names, ensure_list
from ppdm_duck.options import COLUMN, COLUMNS, COUNT, FRACTION, declare_option
from ppdm_duck.validation import Proportion, check_count

SEQUENCE = "sequence"
ORDER = "order"


@dataclass(frozen=True)
class EventColumns:
    """The names of the columns of an event table."""

    sequence: Names = declare_option(
        SEQUENCE, COLUMNS, "The column or columns that identify a sequence."
    )
    order: str = declare_option(
        ORDER,
        COLUMN,
        "The column of numbers, dates or times that orders a sequence's events. Events with equal "
        "values form one itemset.",
    )
    item: str = declare_option(ITEM, COLUMN, "The item column.")

    def __post_init__(self) -> None:
        arguments = f"sequence={self.sequence!r}, order={self.order!r}, item={self.item!r}"
        if not (self.id_names and len(ensure_list(self.order)) == len(ensure_list(self.item)) == 1):
            raise OptionError(
                "sequence must name at least one column, and order and item exactly one each; "
                f"got {arguments}."
            )
        if len({name.strip().lower() for name in self.all_names}) < len(self.all_names):
            raise OptionError(
                f"sequence, order and item must name different columns; got {arguments}."
            )

    @property
    def id_names(self) -> list[str]:
        """The columns that together identify a sequence."""
        return ensure_list(self.sequence)

    @property
    def all_names(self) -> list[str]:
        """The id columns, then the order column, then the item column."""
        return [*self.id_names, *ensure_list(self.order), *ensure_list(self.item)]


@dataclass(frozen=True)
class PatternQuery(Threshold):
    """The support threshold and the length limit of sequential patterns."""

    min_support: Proportion | None = declare_option(
        None, FRACTION, "The support threshold as a fraction of the sequences, in (0, 1]."
    )
    min_count: int | None = declare_option(
        None, COUNT, "The support threshold as a number of sequences."
    )
    max_len: int | None = declare_option(
        None, COUNT, "The maximum number of items in a mined pattern, over all its itemsets."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        check_count("max_len", self.max_len)
        if not self.has_threshold:
            raise OptionError(
                "min_support or min_count is required; got neither. For hiding, use the lowest "
                "threshold at which the recipient would mine."
            )
