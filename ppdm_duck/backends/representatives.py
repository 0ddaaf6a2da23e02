"""One text for all values that a column compares as equal.

Steps compare text by bytes. An engine may not: `cafe` equals `café` under an accent-insensitive
collation, and the numeric `1` equals `1.0`. A variant is the text of one value, and each class
of equal values gets one variant as its representative.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl

from ppdm_duck.backends.dialect_rewrites import EQUALS_COLLATED
from ppdm_duck.counting.baskets import add_normalized_items
from ppdm_duck.engine.steps import (
    Sql,
    Step,
    add_assertions,
    create_frame_step,
    load_materialized,
    load_view,
)
from ppdm_duck.errors import DataError
from ppdm_duck.io.patterns import read_itemsets


@dataclass(frozen=True, eq=False)
class RemoteOnlyStep(Step):
    """A step with row-level values, which a live session must not fetch as it fetches counts."""


@dataclass(frozen=True)
class PatternItems:
    """The items that a job looks up, as text. `is_normalized` is true for secrets."""

    items: frozenset[str]
    is_normalized: bool = True

    @cached_property
    def normalized_items(self) -> Step:
        """A step with each `item` and its `normalized_item`."""
        rows = pl.DataFrame({"item": sorted(self.items)}, {"item": pl.String})
        return add_normalized_items(create_frame_step(rows), is_normalized=self.is_normalized)


def collect_pattern_items(*patterns: Any, is_normalized: bool = True) -> PatternItems:
    """Return the distinct items of `patterns`, each in a form that `read_patterns` accepts."""
    itemsets = (
        itemset or () for collection in patterns for itemset in read_itemsets(collection).to_list()
    )
    items = frozenset(str(item) for itemset in itemsets for item in itemset if item is not None)
    return PatternItems(items, is_normalized)


def build_value_mapping(table: Step, column: str, text: str) -> Step:
    """Return the `representative` of each `variant` that is not its own representative.

    `column` and `text` are SQL expressions on `table`: a value, and its text under no collation.
    """
    mapping = load_materialized(
        "backends/representatives",
        equivalence_classes=_build_equivalence_classes(table, column, text),
    )
    return RemoteOnlyStep(**vars(mapping))


def build_item_mapping(
    table: Step, column: str, text: str, name: str, patterns: PatternItems
) -> Step:
    """Return the mapping of the item column `name`, with representatives that match `patterns`."""
    classes = load_materialized(
        "backends/item_classes",
        equivalence_classes=_build_equivalence_classes(table, column, text),
        lookup_items=patterns.normalized_items,
        is_equal=Sql(f"{EQUALS_COLLATED}(classes.typed_value, patterns.item)"),
    )
    item_classes = add_normalized_items(classes, is_normalized=patterns.is_normalized)
    matches = load_view(
        "backends/class_matches", item_classes=item_classes, lookup_items=patterns.normalized_items
    )
    matched = load_view(
        "backends/matched_classes", item_classes=item_classes, class_matches=matches
    )
    conflicts = load_view("backends/conflicting_matches", class_matches=matches, column_name=name)
    return add_assertions(
        load_materialized("backends/representatives", equivalence_classes=matched),
        DataError,
        conflicts,
    )


def _build_equivalence_classes(table: Step, column: str, text: str) -> Step:
    classes = load_view(
        "backends/equivalence_classes", table=table, column=Sql(column), column_text=Sql(text)
    )
    return RemoteOnlyStep(**vars(classes))
