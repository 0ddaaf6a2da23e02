"""The support threshold: the minimum count of a frequent pattern."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import ceil

from ppdm_duck.engine.steps import Step, load_materialized
from ppdm_duck.errors import OptionError
from ppdm_duck.options import ALL_BACKENDS, COUNT, FRACTION, declare_option, reject_conflicts
from ppdm_duck.validation import Proportion, check_count, format_sql_decimal, is_number, to_fraction


@dataclass(frozen=True)
class Threshold:
    """A fraction or a number of baskets. `min_support` is read as an exact decimal."""

    min_support: Proportion | None = declare_option(
        None,
        FRACTION,
        "The support threshold as a fraction of the baskets, in (0, 1].",
        ALL_BACKENDS,
    )
    min_count: int | None = declare_option(
        None, COUNT, "The support threshold as a number of baskets.", ALL_BACKENDS
    )

    def __post_init__(self) -> None:
        check_count("min_count", self.min_count)
        fraction = self.min_support
        if fraction is not None and not (is_number(fraction) and 0 < fraction <= 1):
            raise OptionError(
                f"min_support must be a fraction of the baskets in (0, 1], such as 0.05 for 5%; "
                f"got {fraction!r}. For a number of baskets, use min_count."
            )
        reject_conflicts(self, self.find_conflicts())

    def find_conflicts(self) -> Iterator[str]:
        """Yield a message for each invalid combination of options."""
        if self.min_support is not None and self.min_count is not None:
            yield "min_support and min_count set the same threshold. Give only one."

    @property
    def has_threshold(self) -> bool:
        """Whether either option was given."""
        return self.min_support is not None or self.min_count is not None

    def compute_min_count(self, basket_count: int) -> int:
        """Return the lowest count that is frequent among `basket_count` baskets."""
        return max(self.min_count or 1, ceil(to_fraction(self.min_support or 0) * basket_count))

    def build_threshold_step(self, group_sizes: Step) -> Step:
        """Add the `threshold` to each group in `group_sizes`."""
        return load_materialized(
            "counting/threshold",
            group_sizes=group_sizes,
            min_count=int(self.min_count or 0),
            min_support=format_sql_decimal(self.min_support or 0),
        )
