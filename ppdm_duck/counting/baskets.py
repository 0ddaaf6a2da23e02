"""Baskets as query steps, in the form that counting, mining and hiding read."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

from ppdm_duck.counting.packing import encode_baskets, pack_chunks
from ppdm_duck.engine.steps import (
    Sql,
    Step,
    add_assertions,
    create_empty_relation,
    load_build_side,
    load_materialized,
    load_view,
)
from ppdm_duck.errors import DataError
from ppdm_duck.identity import build_normalization_sql


@dataclass(frozen=True)
class Baskets:
    """Baskets as `lines`, and the checks that they must pass.

    A line is a row of `basket` and `item`, and may be repeated. Each step in `problems` yields a
    `message` if its check fails.
    """

    lines: Step
    problems: tuple[Step, ...] = ()

    @cached_property
    def items(self) -> Step:
        """Each `item`, its `code` and `line_count`. Every plan reads it, so it runs the checks."""
        return add_assertions(
            load_build_side("counting/items", lines=self.lines), DataError, *self.problems
        )

    @cached_property
    def normalized_items(self) -> Step:
        """The `items`, each with its `normalized_item`."""
        return add_normalized_items(self.items, is_normalized=True)

    @property
    def without_ancestors(self) -> Baskets:
        """The baskets without the categories that a taxonomy adds."""
        return self

    @property
    def ancestor_codes(self) -> Step:
        """The taxonomy as kernel input for `parse_ancestors`. No row if there is no taxonomy."""
        return create_empty_relation(ancestors="varchar")

    @property
    def has_unknowns(self) -> bool:
        """Whether the baskets belong to a blocked release, whose counts are intervals."""
        return self.possible is not self

    @property
    def possible(self) -> Baskets:
        """The baskets if every unknown cell of a blocked release were true."""
        return self

    def expand_edits(self, edits: Step) -> Step:
        """Return `edits` in terms of source items. Only a taxonomy changes them."""
        return edits

    def expand_pattern_items(self, pattern_items: Step) -> Step:
        """Return each source `item` that matches a `normalized_item` in `pattern_items`."""
        return pattern_items

    def map_lines(self, transform: Callable[[Step], Step]) -> Baskets:
        """Return baskets whose lines, and any unknown cells, have passed through `transform`."""
        return Baskets(transform(self.lines))

    @property
    def item_type_source(self) -> Step:
        """A step that provides the type of `item`. Its rows are irrelevant."""
        return self.lines

    @cached_property
    def count(self) -> Step:
        """One row with the number of `baskets`."""
        return load_materialized("counting/basket_count", lines=self.lines)

    @cached_property
    def encoded(self) -> Step:
        """Each basket's `codes`."""
        return encode_baskets(self.lines, self.items)

    @cached_property
    def packed(self) -> Step:
        """The `encoded` baskets as kernel input, one `chunk` per row."""
        return pack_chunks(self.encoded)

    @cached_property
    def non_empty(self) -> Baskets:
        """The baskets that have an item, which are those that a recipient can count."""
        return replace(self, lines=load_view("counting/non_null_lines", lines=self.lines))

    def cast_items_like(self, other: Baskets) -> Baskets:
        """Return the baskets with items cast to the item type of `other`."""
        return Baskets(
            load_view("counting/cast_items.duckdb", lines=self.lines, item_type_source=other.lines),
            self.problems,
        )


def add_normalized_items(rows: Step, *, is_normalized: bool) -> Step:
    """Add `normalized_item` to `rows`: the text of `item`, normalized only if `is_normalized`."""
    text_sql = build_normalized_item_sql("item") if is_normalized else Sql("cast(item as varchar)")
    return load_build_side("counting/normalized_items", rows=rows, normalized_item_sql=text_sql)


def build_normalized_item_sql(column: str) -> Sql:
    """Return SQL for the normalized form of `column`, an SQL expression of any type."""
    return Sql(build_normalization_sql(f"cast({column} as varchar)"))
