"""Baskets under a taxonomy, whose lines gain their ancestors (Srikant and Agrawal 1995)."""

import json
from dataclasses import dataclass, field
from functools import cached_property

import polars as pl

from ppdm_duck.counting.baskets import Baskets, add_normalized_items, build_normalized_item_sql
from ppdm_duck.engine.steps import (
    Sql,
    Step,
    add_assertions,
    create_frame_step,
    load_build_side,
    load_materialized,
    load_view,
)
from ppdm_duck.errors import DataError
from ppdm_duck.identity import WHITESPACE
from ppdm_duck.io.named_tables import read_named_table
from ppdm_duck.io.taxonomy import MISSING_COLUMNS_MESSAGE
from ppdm_duck.kernels.list_columns import to_ragged_array
from ppdm_duck.kernels.ragged import RaggedArray


@dataclass(frozen=True)
class GeneralizedBaskets(Baskets):
    """Baskets of text items: each item of `base_baskets` and each of its ancestors."""

    base_baskets: Baskets = field(kw_only=True)
    ancestry: Step = field(kw_only=True)
    names: Step = field(kw_only=True)  # each `name` in `lines` that a base `item` produces

    @cached_property
    def ancestor_codes(self) -> Step:
        """The ancestors of each code in `items`, in one row that `parse_ancestors` reads."""
        item_variants = add_normalized_items(self.items, is_normalized=True)
        return load_view(
            "counting/taxonomy/ancestor_codes.duckdb",
            item_variants=item_variants,
            ancestry=self.ancestry,
        )

    def cast_items_like(self, other: Baskets) -> Baskets:
        """Return the baskets with base items cast to the item type of `other`."""
        return add_ancestors(
            self.base_baskets.cast_items_like(other.without_ancestors), self.ancestry
        )

    @property
    def without_ancestors(self) -> Baskets:
        """The baskets without the categories that the taxonomy adds."""
        return self.base_baskets

    def expand_edits(self, edits: Step) -> Step:
        """Return the edits of base items that delete each `item` in `edits` from its `basket`."""
        return load_build_side(
            "counting/taxonomy/descendant_edits",
            lines=self.base_baskets.lines,
            names=self.names,
            edits=edits,
        )

    def expand_pattern_items(self, pattern_items: Step) -> Step:
        """Return each base `item` that equals or descends from an item in `pattern_items`."""
        return load_build_side(
            "counting/taxonomy/descendant_items",
            pattern_items=pattern_items,
            names=self.names,
            normalized_item_sql=build_normalized_item_sql("own.name"),
        )


def read_ancestry(taxonomy: pl.DataFrame | str) -> Step:
    """Return each `ancestor` of each `normalized_item`, from a frame or a table name."""
    table = read_named_table(taxonomy) if isinstance(taxonomy, str) else create_frame_step(taxonomy)
    missing_columns = load_view(
        "counting/taxonomy/missing_columns.duckdb", table=table, message=MISSING_COLUMNS_MESSAGE
    )
    padded_table = load_view(
        "counting/pad_missing_columns.duckdb",
        table=table,
        nulls=Sql("null as item, null as parent"),
    )
    links = load_materialized(
        "counting/taxonomy/links.duckdb",
        table=padded_table,
        normalized_item_sql=build_normalized_item_sql("item"),
        normalized_parent_sql=build_normalized_item_sql("parent"),
        whitespace=WHITESPACE,
    )
    ancestry = load_materialized("counting/taxonomy/ancestry.duckdb", links=links)
    return add_assertions(
        ancestry,
        DataError,
        missing_columns,
        load_view("counting/taxonomy/cycles", ancestry=ancestry),
    )


def add_ancestors(baskets: Baskets, ancestry: Step | None) -> Baskets:
    """Return `baskets` with their items' ancestors, or unchanged if `ancestry` is None."""
    if ancestry is None:
        return baskets
    names = load_build_side(
        "counting/taxonomy/names.duckdb",
        items=baskets.items,
        ancestry=ancestry,
        normalized_item_sql=build_normalized_item_sql("text"),
    )
    lines = load_view("counting/taxonomy/lines", lines=baskets.lines, names=names)
    return GeneralizedBaskets(lines, base_baskets=baskets, ancestry=ancestry, names=names)


def get_ancestry(baskets: Baskets) -> Step | None:
    """Return the ancestry that `baskets` were read with, or None."""
    return baskets.ancestry if isinstance(baskets, GeneralizedBaskets) else None


def parse_ancestors(text: str | None) -> RaggedArray | None:
    """Parse the JSON of `Baskets.ancestor_codes` into the ancestors of each code."""
    if text is None:
        return None
    return to_ragged_array(pl.Series(json.loads(text), dtype=pl.List(pl.Int32)))
