"""The parameters of randomized response on baskets.

Both operators select a subset of a basket's items, the *cut*, and then insert each item of the
public list at random. MASK (Rizvi and Haritsa 2002) selects each item independently. Cut-and-paste
(Evfimievski et al. 2002) pads the basket to `max_items` slots, and selects 0 to `cutoff` of them.

The command line imports this module at start-up, so the NumPy code is in `basket_noise.py`.
"""

from dataclasses import dataclass
from math import comb, exp

from ppdm_duck.errors import OptionError
from ppdm_duck.options import COUNT, FRACTION, NUMBER, declare_option
from ppdm_duck.validation import check_count, is_number

_MAX_EPSILON = 20
_MAX_CUTOFF = 10
_MAX_SLOT_COUNT = 1000
_MIN_PARAMETER_VALUE = 1e-9
_VALID_COMBINATIONS = ({"epsilon"}, {"retain", "insert"}, {"cutoff", "insert"})


@dataclass(frozen=True)
class RandomizedResponse:
    """The public noise parameters. The data owner and the recipient must use the same values."""

    epsilon: float | None = declare_option(
        None,
        NUMBER,
        f"The privacy level per item, in (0, {_MAX_EPSILON}). Each listed item flips with "
        "probability `1 / (1 + exp(epsilon))`.",
    )
    retain: float | None = declare_option(
        None, FRACTION, "The probability that an item is kept. Must be above `insert`."
    )
    insert: float | None = declare_option(
        None,
        FRACTION,
        "The probability that any other listed item is added. Requires `retain` or `cutoff`.",
    )
    cutoff: int | None = declare_option(
        None,
        COUNT,
        f"Use cut-and-paste, and select at most this many of a basket's items, up to {_MAX_CUTOFF}."
        " Requires `insert` and `max_items`.",
    )
    max_items: int | None = declare_option(
        None,
        COUNT,
        f"A public limit on the basket size, at most {_MAX_SLOT_COUNT:,} with `cutoff`. A larger "
        "basket is an error.",
    )

    def __post_init__(self) -> None:
        values = {name: value for name, value in vars(self).items() if value is not None}
        if values.keys() - {"max_items"} not in _VALID_COMBINATIONS:
            arguments = ", ".join(f"{name}={value!r}" for name, value in values.items())
            raise OptionError(
                "Set the noise in one of three ways: epsilon; retain and insert; or cutoff, insert "
                f"and max_items. Got {arguments or 'none of them'}."
            )
        check_count("cutoff", self.cutoff)
        check_count("max_items", self.max_items)
        for name, maximum in {"epsilon": _MAX_EPSILON, "retain": 1, "insert": 1}.items():
            if (value := values.get(name)) is not None:
                if not (is_number(value) and _MIN_PARAMETER_VALUE <= value < maximum):
                    raise OptionError(f"{name} must be between 0 and {maximum}; got {value!r}.")
                object.__setattr__(self, name, float(value))
        if self.cutoff is None:
            if self.retain_probability <= self.insert_probability:
                raise OptionError(
                    "retain must be above insert, or no estimate is possible; "
                    f"got retain={self.retain}, insert={self.insert}."
                )
        elif self.cutoff > _MAX_CUTOFF or not self.cutoff <= self.slot_count <= _MAX_SLOT_COUNT:
            raise OptionError(
                f"cutoff must be at most {_MAX_CUTOFF}, and requires max_items from cutoff to "
                f"{_MAX_SLOT_COUNT:,}; got cutoff={self.cutoff}, max_items={self.max_items}."
            )

    @property
    def insert_probability(self) -> float:
        """The probability that an item outside the cut is in the noisy basket."""
        return self.insert or 1 / (1 + exp(self.epsilon or 0))

    @property
    def retain_probability(self) -> float:
        """For MASK, the probability that an item of the true basket is in the noisy one."""
        return self.retain or 1 - self.insert_probability

    @property
    def slot_count(self) -> int:
        """For cut-and-paste, the size to which every basket is padded."""
        return int(self.max_items or 0)

    def compute_cut_probability(self, length: int) -> float:
        """Return the probability that `length` given items of a basket are all in its cut."""
        if self.cutoff is None:
            insert = self.insert_probability
            return ((self.retain_probability - insert) / (1 - insert)) ** length
        return comb(self.cutoff + 1, length + 1) / (self.cutoff + 1) / comb(self.slot_count, length)
