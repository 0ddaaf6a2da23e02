"""Validation of option values, shared by every interface."""

from collections.abc import Collection
from decimal import Decimal
from fractions import Fraction
from numbers import Integral

from ppdm_duck.errors import OptionError

Proportion = float | Decimal | Fraction

_SQL_DECIMAL_SCALE = 24


def to_fraction(value: Proportion) -> Fraction:
    """Convert `value` by its decimal digits: 0.07 is 7/100, not the nearest float."""
    return Fraction(str(value))


def format_sql_decimal(value: Proportion) -> str:
    """Format `value` as the text of a `decimal(25, 24)`, rounded down."""
    integer_part, fractional_part = divmod(
        int(to_fraction(value) * 10**_SQL_DECIMAL_SCALE), 10**_SQL_DECIMAL_SCALE
    )
    return f"{integer_part}.{fractional_part:0{_SQL_DECIMAL_SCALE}}"


def is_number(value: object) -> bool:
    """Return whether `value` is a finite number of any numeric type."""
    try:
        Fraction(str(value))
    except ValueError:
        return False
    return not isinstance(value, str)


def check_proportion(name: str, value: Proportion, maximum: Proportion = 1) -> None:
    """Raise `OptionError` unless the option `name` is a number from 0 to `maximum`."""
    if not (is_number(value) and 0 <= value <= maximum):
        raise OptionError(f"{name} is {value!r}. Give a fraction from 0 to {maximum}.")


def check_count(name: str, value: int | None) -> None:
    """Raise `OptionError` unless the option `name` is a positive integer or None."""
    if value is not None and not (is_number(value) and isinstance(value, Integral) and value >= 1):
        raise OptionError(f"{name} is {value!r}. Give an integer of at least 1.")


def check_choice(name: str, value: str, choices: Collection[str]) -> None:
    """Raise `OptionError` unless the option `name` is one of `choices`."""
    if value not in choices:
        raise OptionError(f"{name} is {value!r}. Choose one of: {', '.join(choices)}.")
