"""Classification rules, and their text form: `outlook = sunny | rain, humidity > 75 => no`.

`?` is a missing value: `age = ?` matches only rows without an age, and `age > 30 or ?` adds them.
"""

import re
from collections.abc import Iterable, Iterator
from functools import reduce
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ppdm_duck.errors import SecretError
from ppdm_duck.trees.schema import Attribute, cast_to_float, cast_to_string

Mask = NDArray[np.bool_]

_TOKEN = r'\s*("(?:[^"]|"")*"|[^"\s,|=<>!?](?:[^",|=<>!?]*?[^"\s,|=<>!?])??)\s*'
_OPERAND = rf"(?P<values>(?:{_TOKEN}\|)*{_TOKEN})(?P<or_missing>\sor\s+\?\s*)?|\s*\?\s*"
_CONDITION = re.compile(rf"{_TOKEN}(!=|<=|>=|<|>|=(?!>))(?:{_OPERAND})(?:,|(?==>))")
_VALUE = re.compile(rf"{_TOKEN}(?:\||\Z)")
_LABEL = re.compile(r'\s*=>\s*("(?:[^"]|"")*"|[^"\s](?:[^"]*[^"\s])?)\s*')
_COMPARISONS = {"<=": pl.Expr.le, "<": pl.Expr.lt, ">": pl.Expr.gt, ">=": pl.Expr.ge}


class Condition(NamedTuple):
    """A test of one column: membership in `values` (`=`, `!=`), or a comparison with a number."""

    column: str
    operator: str
    values: tuple[str, ...]
    matches_missing: bool = False

    @property
    def is_comparison(self) -> bool:
        """Whether the operator is `<`, `<=`, `>` or `>=`."""
        return self.operator in _COMPARISONS

    def match_rows(self, rows: pl.DataFrame) -> Mask:
        """Return a mask of the rows that match."""
        if self.is_comparison:
            predicate = _COMPARISONS[self.operator](
                cast_to_float(self.column), float(self.values[0])
            )
        elif rows.schema[self.column].is_numeric():
            predicate = _build_numeric_is_in(self.column, rows.schema[self.column], self.values)
        else:
            predicate = cast_to_string(self.column).is_in(
                pl.Series(self.values, dtype=pl.String).implode()
            )
        predicate = ~predicate if self.operator == "!=" else predicate
        return (
            rows.select(is_match=predicate.fill_null(self.matches_missing)).to_series().to_numpy()
        )

    def __str__(self) -> str:
        operands = [" | ".join(map(quote_token, self.values)), "?" * self.matches_missing]
        return f"{quote_token(self.column)} {self.operator} {' or '.join(filter(None, operands))}"


class ClassRule(NamedTuple):
    """A rule that predicts the class `label`, as text, for rows that match all `conditions`."""

    conditions: tuple[Condition, ...]
    label: str

    def match_rows(self, rows: pl.DataFrame) -> Mask:
        """Return a mask of the rows that match all the conditions."""
        return intersect_masks(self.match_columns(rows).values(), rows.height)

    def match_class(self, rows: pl.DataFrame, target: str) -> Mask:
        """Return a mask of the rows whose `target` is this rule's class."""
        return Condition(target, "=", (self.label,)).match_rows(rows)

    def match_columns(self, rows: pl.DataFrame) -> dict[str, Mask]:
        """Return, for each tested column, a mask of the rows that match its conditions."""
        masks: dict[str, Mask] = {}
        for condition in self.conditions:
            masks[condition.column] = condition.match_rows(rows) & masks.get(condition.column, True)
        return masks

    def __str__(self) -> str:
        return f"{', '.join(map(str, self.conditions))} => {quote_token(self.label)}".lstrip()


def _build_numeric_is_in(column: str, dtype: pl.DataType, values: tuple[str, ...]) -> pl.Expr:
    """Test membership. Integers are compared exactly, since floats conflate adjacent long ids."""
    texts = pl.lit(pl.Series(values, dtype=pl.String))
    numbers = texts.cast(pl.Float64, strict=False)
    if not dtype.is_integer():
        return cast_to_float(column).is_in(numbers.implode())
    integral_floats = pl.when(numbers % 1 == 0).then(numbers.cast(pl.Int128, strict=False))
    integers = pl.coalesce(texts.cast(pl.Int128, strict=False), integral_floats)
    return cast_to_string(column).is_in(integers.cast(pl.String).implode())


def intersect_masks(masks: Iterable[Mask], row_count: int) -> Mask:
    """Return the conjunction of `masks`, which is all true if there are none."""
    return reduce(np.logical_and, masks, np.ones(row_count, bool))


def build_conditions(attribute: Attribute, is_allowed: Mask) -> Iterator[Condition]:
    """Yield conditions that match the allowed codes. The last code is the missing value."""
    name, codes = attribute.name, np.flatnonzero(is_allowed[:-1])
    matches_missing = bool(is_allowed[-1]) and (attribute.has_blanks or not len(codes))
    if not len(codes):
        yield Condition(name, "=", (), matches_missing)
    elif attribute.values is not None:
        other_codes = np.flatnonzero(~is_allowed[:-1])
        operator, listed_codes = (
            ("!=", other_codes) if 0 < len(other_codes) < len(codes) - 1 else ("=", codes)
        )
        yield Condition(
            name, operator, tuple(attribute.values[code] for code in listed_codes), matches_missing
        )
    else:
        for operator, cut_index in ((">", codes[0] - 1), ("<=", codes[-1])):
            if 0 <= cut_index < len(attribute.cuts):
                number = repr(attribute.cuts[cut_index]).removesuffix(".0")
                yield Condition(name, operator, (number,), matches_missing)


def quote_token(text: str) -> str:
    """Put a name or value in double quotes if the rule syntax requires it."""
    is_plain = text == text.strip() and re.fullmatch(r'[^",|=<>!?]+', text)
    return text if is_plain else '"' + text.replace('"', '""') + '"'


def parse_rule(text: str) -> ClassRule:
    """Parse the text form of a rule."""
    conditions, position = [], 0
    while match := _CONDITION.match(text, position):
        values = tuple(map(_unquote_token, _VALUE.findall(match["values"] or "")))
        matches_missing = bool(match["or_missing"]) or not values
        conditions.append(Condition(_unquote_token(match[1]), match[2], values, matches_missing))
        position = match.end()
    label = _LABEL.fullmatch(text, position)
    if not (conditions and label and all(map(_is_well_formed, conditions))):
        raise SecretError(
            "A secret is malformed. Write it as 'color = red | blue, age > 30 => yes', with "
            'double quotes around a name or value that contains any of , | = < > ! ? or ".'
        )
    return ClassRule(tuple(conditions), _unquote_token(label[1]))


def _is_well_formed(condition: Condition) -> bool:
    if not condition.is_comparison:
        return bool(condition.values) or condition.operator == "="
    numbers = pl.Series(condition.values, dtype=pl.String).cast(pl.Float64, strict=False)
    return len(numbers) == 1 and numbers[0] is not None


def _unquote_token(token: str) -> str:
    return token[1:-1].replace('""', '"') if token.startswith('"') else token
