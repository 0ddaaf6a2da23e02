"""Numbers written with a decimal comma or with thousands separators."""

import polars as pl

from ppdm_duck.errors import DataError


def _build_number_pattern(decimal_mark: str, group_mark: str) -> str:
    separator = f"[{group_mark} '\u2019\xa0\u202f]"
    # The last group has three digits. In India the others have two.
    grouped = f"[1-9][0-9]{{0,2}}({separator}[0-9]{{2,3}})*{separator}[0-9]{{3}}"
    return f"^[+-]?([0-9]+|{grouped})([{decimal_mark}][0-9]+)?$"


_PATTERNS = {".": _build_number_pattern(".", ","), ",": _build_number_pattern(",", ".")}


def may_have_thousands_dots(values: pl.Series) -> bool:
    """Return whether text such as `1.500` beside `900` may use a dot to separate thousands.

    A decimal format either pads every value with zeros, or none.
    """
    has_dot = values.str.contains(".", literal=True)
    dotted = values.filter(has_dot)
    return (
        dotted.str.ends_with("0").any()
        and not has_dot.all()
        and dotted.str.contains(r"^[+-]?[1-9][0-9]{0,2}\.[0-9]{3}$").all()
    )


def check_dots_are_decimal(name: str, values: pl.Series) -> None:
    """Raise `DataError` if the dots in the text of the column `name` may separate thousands."""
    if may_have_thousands_dots(values):
        raise _build_ambiguity_error(name, "dots")


def normalize_numbers(name: str, values: pl.Series) -> pl.Series:
    """Return `values` with decimal points and no separators, if they are numbers in one notation.

    Raises `DataError` if two notations fit and give different numbers.
    """
    marks = [mark for mark, pattern in _PATTERNS.items() if values.str.contains(pattern).all()]
    if len(marks) > 1:
        if values.str.contains(",", literal=True).any():
            raise _build_ambiguity_error(name, "commas")
        check_dots_are_decimal(name, values)
    if not marks:
        is_number = values.str.contains("|".join(_PATTERNS.values()))
        if is_number.all():
            raise _build_ambiguity_error(name, "commas and dots")
        return values
    return values.str.replace_all(f"[^0-9+{marks[0]}-]", "").str.replace(",", ".")


def _build_ambiguity_error(name: str, marks: str) -> DataError:
    return DataError(
        f'The {marks} in "{name}" may mark decimals or thousands. Save its numbers with a decimal '
        "point, no thousands separator and no trailing zeros."
    )
