"""The item and group of each code, and where a query allows it in a pattern."""

from contextlib import suppress
from difflib import get_close_matches
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from ppdm_duck.errors import OptionError
from ppdm_duck.kernels.mining.filtering import contains_marked
from ppdm_duck.kernels.ragged import BoolArray, Int64Array, RaggedArray
from ppdm_duck.mining.queries import ItemsetQuery


class ItemConstraints(NamedTuple):
    """Arrays indexed by code. An item has a separate code in each group of baskets."""

    items: pl.Series
    groups: Int64Array
    basket_counts: Int64Array  # the number of baskets in the code's group
    may_be_antecedent: BoolArray
    may_be_consequent: BoolArray
    is_excluded: BoolArray
    required_counts: Int64Array  # for an item in `contains`, the number of such items; else 0

    def select_codes(self, codes: Int64Array) -> ItemConstraints:
        """Return the entries of `codes`."""
        return ItemConstraints._make(column[codes] for column in self)

    @property
    def is_usable(self) -> BoolArray:
        """Whether a code may be in a pattern."""
        return self.may_be_antecedent | self.may_be_consequent

    def has_required_items(self, lists: RaggedArray, query: ItemsetQuery) -> BoolArray:
        """Return whether each basket or itemset in `lists` has the items that `query` requires."""
        has_items = np.ones(lists.size, np.bool_)
        if query.contains:
            has_items &= contains_marked(
                lists, self.required_counts > 0, int(self.required_counts.max(initial=1))
            )
        if "antecedent" in query.named_items:
            has_items &= contains_marked(lists, self.may_be_antecedent)
        if "consequent" in query.named_items:
            has_items &= contains_marked(lists, self.may_be_consequent)
        return has_items


def build_item_constraints(
    items: pl.Series, basket_count: int, query: ItemsetQuery, item_values: pl.Series | None = None
) -> ItemConstraints:
    """Return the constraints of `items` as a single group.

    If `items` are surrogate keys, `item_values` has the values by which `query` names them.
    """
    known_items = items if item_values is None else item_values
    masks = {
        name: _mark_named_items(known_items, named_items)
        for name, named_items in query.named_items.items()
    }
    empty_mask = np.zeros(len(items), np.bool_)
    is_excluded, is_required = masks.get("exclude", empty_mask), masks.get("contains", empty_mask)
    absent_count = len(_find_absent_items(known_items, query.named_items.get("contains", ())))
    return ItemConstraints(
        items,
        np.zeros(len(items), np.int64),
        np.full(len(items), basket_count),
        masks.get("antecedent", ~empty_mask) & ~is_excluded,
        masks.get("consequent", ~empty_mask) & ~is_excluded,
        is_excluded,
        is_required * (is_required.sum() + absent_count),
    )


def check_named_items(known_items: pl.Series, query: ItemsetQuery) -> None:
    """Raise `OptionError` if `query` names an item that the data lacks, which is likely a typo."""
    if query.missing == "ignore" or known_items.is_empty():
        return
    for option, named_items in query.named_items.items():
        for item in _find_absent_items(known_items, named_items):
            nearest = '", "'.join(_find_nearest_spellings(str(item), known_items))
            hint = f'; the nearest spellings are "{nearest}"' if nearest else ""
            raise OptionError(
                f'The item "{item}" of {option} is not in the data{hint}. Correct it, or set '
                'missing to "ignore".'
            )


def _find_nearest_spellings(text: str, known_items: pl.Series) -> list[str]:
    spellings = sorted(set(map(str, known_items)))
    close_matches = get_close_matches(text.lower(), set(map(str.lower, spellings)), cutoff=0.5)
    return [
        spelling for match in close_matches for spelling in spellings if spelling.lower() == match
    ]


def _mark_named_items(known_items: pl.Series, named_items: tuple[Any, ...]) -> BoolArray:
    return known_items.is_in(_cast_items(named_items, known_items.dtype).implode()).to_numpy()


def _find_absent_items(known_items: pl.Series, named_items: tuple[Any, ...]) -> list[Any]:
    if not named_items:
        return []
    is_known = _cast_items(named_items, known_items.dtype).is_in(known_items.implode())
    return [item for item, is_present in zip(named_items, is_known, strict=True) if not is_present]


def _cast_items(named_items: tuple[Any, ...], dtype: pl.DataType) -> pl.Series:
    """Cast items to `dtype`, or to null. The text "7" names the integer 7, but "007" does not."""
    texts = pl.Series([str(item) for item in named_items])
    if dtype == pl.String:
        return texts
    if dtype.is_integer():
        numbers = texts.cast(dtype, strict=False)
        return numbers.set((numbers.cast(pl.String) != texts).fill_null(True), None)
    return pl.concat([_cast_item(item, dtype) for item in named_items])


def _cast_item(item: Any, dtype: pl.DataType) -> pl.Series:
    value = pl.Series([item])
    with suppress(pl.exceptions.PolarsError):
        if isinstance(item, str) and dtype == pl.Boolean:
            return pl.Series([{"true": True, "false": False}.get(item.lower())], dtype=dtype)
        if isinstance(item, str) and dtype.is_temporal():
            return value.str.strptime(dtype, strict=False)  # type: ignore[arg-type]
        return value.cast(dtype, strict=False)
    return pl.Series([None], dtype=dtype)
