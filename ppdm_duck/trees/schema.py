"""A tree's schema: its attributes, with their categories or cut points, and its classes."""

import re
import reprlib
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import isfinite
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ppdm_duck.errors import DataError, OptionError, TooLargeError
from ppdm_duck.validation import is_number

Label = str | int | float | bool
Codes = NDArray[np.uint16]

MAX_CATEGORIES = 5000
MAX_INFERRED_CUTS = 255

_BOOLEAN_ALIASES = dict.fromkeys(["true", "t", "yes", "y"], "true")
_BOOLEAN_ALIASES |= dict.fromkeys(["false", "f", "no", "n"], "false")


@dataclass(frozen=True)
class Attribute:
    """A categorical column, which has `values` as text, or a numeric one, which has `cuts`.

    A category's code is its index in `values`. A number's code is the number of cuts below it.
    The field names are part of the saved tree format.
    """

    name: str
    values: tuple[str, ...] | None = None
    cuts: tuple[float, ...] = ()
    is_public: bool = True  # False if inferred from the rows.
    has_blanks: bool = True

    @property
    def missing_code(self) -> int:
        """The last code, which stands for a missing or unknown value."""
        return len(self.cuts) + 1 if self.values is None else len(self.values)

    @cached_property
    def aliases(self) -> dict[str, str]:
        """The categories by their text after type inference: "true" for "yes", or "7.0" for "7"."""
        values = self.values or ()
        aliases: dict[str, str] = {}
        if all(value.lower() in _BOOLEAN_ALIASES for value in values):
            cases = (str.lower, str.title, str.upper)
            aliases = {
                case(_BOOLEAN_ALIASES[value.lower()]): value for value in values for case in cases
            }
        elif all(re.fullmatch(r"-?[0-9]+(\.0)?", value) for value in values):
            aliases = {
                value.removesuffix(".0") + suffix: value
                for value in values
                for suffix in ("", ".0")
            }
        return {alias: value for alias, value in aliases.items() if alias not in values}

    @property
    def code_expression(self) -> pl.Expr:
        """An expression for the column's codes."""
        if self.values is None:
            cuts = pl.lit(pl.Series(self.cuts, dtype=pl.Float64))
            numbers = cast_to_float(self.name)
            codes = pl.when(numbers.is_not_null()).then(cuts.search_sorted(numbers, "left"))
            return codes.cast(pl.UInt16).fill_null(self.missing_code)
        indices = cast_to_string(self.name).cast(pl.Enum(self.values), strict=False).to_physical()
        return indices.cast(pl.UInt16).fill_null(self.missing_code)


@dataclass(frozen=True)
class FeatureSchema:
    """The attributes and classes of a tree.

    Their order breaks ties: the first attribute, its first cut or value, and the first class win.
    """

    attributes: tuple[Attribute, ...]
    target: str
    classes: tuple[Label, ...]

    def format_class(self, label: int | None) -> str:
        """Return the class with the index `label` as text."""
        return "" if label is None else format_values([self.classes[label]])[0]

    def encode(self, rows: pl.DataFrame) -> tuple[Codes, Codes]:
        """Return `codes[row, attribute]` and each row's class index. Reject unlisted values."""
        class_column = Attribute(self.target, format_values(self.classes))
        columns = [*self.attributes, class_column]
        encoded = rows.select(
            column.code_expression.alias(str(index)) for index, column in enumerate(columns)
        )
        for column, codes in zip(columns, encoded, strict=True):
            if column.values is not None and column.is_public:
                # A null is a valid attribute value, but not a valid class.
                null_count = 0 if column is class_column else rows[column.name].null_count()
                if unlisted_count := (codes == column.missing_code).sum() - null_count:
                    raise DataError(
                        f'{unlisted_count:,} rows have a value of "{column.name}" that is not in '
                        "its list in values. Add it there, or correct the rows."
                    )
        return encoded[:, :-1].to_numpy(order="c"), encoded[:, -1].to_numpy(writable=True)


def cast_to_string(name: str) -> pl.Expr:
    """Return an expression for a categorical column as text."""
    return pl.selectors.by_name(name).as_expr().cast(pl.String)


def cast_to_float(name: str) -> pl.Expr:
    """Return an expression for a numeric column as floats, with null for NaN."""
    return pl.selectors.by_name(name).as_expr().cast(pl.Float64, strict=False).fill_nan(None)


def format_values(values: Sequence[Any]) -> tuple[str, ...]:
    """Format `values` as Polars casts them to text."""
    return tuple(str(value).lower() if isinstance(value, bool) else str(value) for value in values)


def infer_schema(
    rows: pl.DataFrame,
    target: str,
    *,
    categorical: Collection[str] = (),
    values: Mapping[str, Sequence[Any]] | None = None,
    cuts: Mapping[str, Sequence[float]] | None = None,
) -> FeatureSchema:
    """Make each column but `target` an attribute. Infer the `values` and `cuts` not given."""
    values, cuts = values or {}, cuts or {}
    if conflicts := set(cuts) & {target, *values, *categorical}:
        raise OptionError(
            f"cuts lists {min(conflicts)!r}, which is the target, or is in values or categorical."
        )
    _check_column_types(rows.schema, cuts)
    names = [name for name in rows.columns if name != target]
    numeric_names = {name for name in names if rows.schema[name].is_numeric()} - {*categorical}
    attributes = []
    for name in names:
        if name in values:
            attributes.append(Attribute(name, format_values(_validate_values(name, values[name]))))
        elif name in cuts:
            attributes.append(Attribute(name, cuts=_validate_cuts(name, cuts[name])))
        else:
            attributes.append(_infer_attribute(rows, name, is_numeric=name in numeric_names))
    if target in values:
        return FeatureSchema(tuple(attributes), target, _validate_values(target, values[target]))
    labels = rows[target].rename("")
    keeps_type = labels.dtype.is_integer() or labels.dtype.is_float() or labels.dtype == pl.Boolean
    classes = _get_distinct_values(target, labels if keeps_type else labels.cast(pl.String))
    return FeatureSchema(tuple(attributes), target, classes)


def _infer_attribute(rows: pl.DataFrame, name: str, *, is_numeric: bool) -> Attribute:
    expression = cast_to_float(name) if is_numeric else cast_to_string(name)
    cells = rows.select(cells=expression).to_series()
    if not is_numeric:
        return Attribute(
            name, _get_distinct_values(name, cells), is_public=False, has_blanks=cells.has_nulls()
        )
    numbers = np.sort(cells.filter(cells.is_finite()).to_numpy())
    cuts = np.unique(numbers)
    if len(cuts) > MAX_INFERRED_CUTS:
        # Add quantiles of the distinct values: in a column that is mostly one value, nearly all
        # quantiles of the rows would equal it.
        quantile_count = MAX_INFERRED_CUTS // 2
        quantiles = [
            array[np.linspace(0, len(array) - 1, quantile_count).astype(int)]
            for array in (numbers, cuts)
        ]
        cuts = np.union1d(*quantiles)
    cut_points = tuple((cuts + 0.0).tolist())  # Adding 0.0 turns -0.0 into 0.0.
    return Attribute(name, cuts=cut_points, is_public=False, has_blanks=cells.has_nulls())


def _get_distinct_values(name: str, cells: pl.Series) -> tuple[Any, ...]:
    distinct = cells.unique().drop_nulls()
    if len(distinct) > MAX_CATEGORIES:
        raise TooLargeError(
            f'The column "{name}" has {len(distinct):,} categories; the limit is '
            f"{MAX_CATEGORIES:,}. Leave it out with ignore if it is an id, or group its values."
        )
    return tuple(distinct.sort())


def _validate_values(name: str, values: Sequence[Any]) -> tuple[Any, ...]:
    is_list = isinstance(values, Iterable) and not isinstance(values, str)
    categories = tuple(value for value in values if value is not None) if is_list else ()
    if not 0 < len(set(format_values(categories))) == len(categories) <= MAX_CATEGORIES:
        raise OptionError(
            f"values[{name!r}] must be a list of 1 to {MAX_CATEGORIES:,} distinct values; "
            f"got {reprlib.repr(values)}."
        )
    return categories


def _validate_cuts(name: str, cuts: Sequence[float]) -> tuple[float, ...]:
    is_list = isinstance(cuts, Collection) and len(cuts) <= MAX_CATEGORIES
    if not is_list or not all(is_number(cut) and isfinite(cut) for cut in cuts):
        raise OptionError(
            f"cuts[{name!r}] must be a list of at most {MAX_CATEGORIES:,} finite numbers; "
            f"got {reprlib.repr(cuts)}."
        )
    return tuple(sorted(set(map(float, cuts))))


def _check_column_types(schema: pl.Schema, columns_with_cuts: Collection[str]) -> None:
    categorical_types = (pl.String, pl.Categorical, pl.Enum, pl.Boolean, pl.Date, pl.Null)
    for name, dtype in schema.items():
        if not dtype.is_numeric() and (name in columns_with_cuts or dtype not in categorical_types):
            expected_type = "numbers" if name in columns_with_cuts else "numbers or text"
            raise DataError(
                f'The column "{name}" has the type {dtype}. Convert it to {expected_type}, or '
                "leave it out with ignore."
            )
