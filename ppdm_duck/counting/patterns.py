"""Patterns, and their occurrences in baskets."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import get_args

from ppdm_duck.counting.baskets import Baskets, add_normalized_items
from ppdm_duck.counting.misreading import find_source_misreadings
from ppdm_duck.counting.options import Missing
from ppdm_duck.engine.steps import (
    Step,
    add_assertions,
    load_build_side,
    load_materialized,
    load_view,
    sort_rows,
)
from ppdm_duck.errors import DataError, SecretError
from ppdm_duck.validation import check_choice

# The select list and the sort key for `PatternMatches.named_inverted_file`.
INVERTED_FILE_ORDER = ("secret, basket, degree, size", "position, basket")


@dataclass(frozen=True)
class Patterns:
    """Rows with a `position` and an `itemset`. With `is_normalized`, spelling variants match."""

    rows: Step
    is_normalized: bool
    item_type_source: Step  # the data, whose item type determines how numbers are formatted

    def with_rows(self, rows: Step) -> Patterns:
        """Return the patterns in `rows`, matched in the same way as these."""
        return replace(self, rows=rows)

    @cached_property
    def normalized_items(self) -> Step:
        """Each `item` at each `position`, with its `normalized_item`."""
        items = load_view(
            "counting/pattern_item_texts.duckdb",
            patterns=self.rows,
            item_type_source=self.item_type_source,
        )
        return add_normalized_items(items, is_normalized=self.is_normalized)

    @cached_property
    def ids(self) -> Step:
        """The `pattern` id and the `key` at each `position`. Equal patterns share both.

        The `key` is the sorted hashes of the items, so it does not depend on the other patterns.
        """
        return load_materialized("counting/pattern_ids", normalized_items=self.normalized_items)

    @cached_property
    def distinct_items(self) -> Step:
        """Each `normalized_item` of each distinct `pattern`."""
        return load_materialized(
            "counting/distinct_items", normalized_items=self.normalized_items, pattern_ids=self.ids
        )

    @cached_property
    def inner_pairs(self) -> Patterns:
        """The pairs within each longer pattern, with that pattern's id as `secret`."""
        pairs = load_materialized(
            "counting/inner_pairs.duckdb",
            normalized_items=self.normalized_items,
            pattern_ids=self.ids,
        )
        return self.with_rows(pairs)


def load_pattern_table(table: Step, baskets: Baskets, *, is_normalized: bool) -> Patterns:
    """Read patterns from a table with `itemset`, or with `antecedent` and `consequent`."""
    rows = load_materialized("counting/patterns.duckdb", table=table)
    malformed = load_view("counting/checks/malformed_patterns.duckdb", patterns=rows)
    return Patterns(
        add_assertions(rows, SecretError, malformed), is_normalized, baskets.item_type_source
    )


@dataclass(frozen=True)
class PatternMatches:
    """The occurrences of `patterns` in `baskets`."""

    patterns: Patterns
    baskets: Baskets

    @cached_property
    def item_variants(self) -> Step:
        """Each `item` in the baskets, with its `normalized_item`."""
        if self.patterns.is_normalized:
            return self.baskets.normalized_items
        return add_normalized_items(self.baskets.items, is_normalized=False)

    @cached_property
    def pattern_items(self) -> Step:
        """Each `item` in the baskets that matches a `normalized_item` of a `pattern`."""
        return load_build_side(
            "counting/pattern_items",
            distinct_items=self.patterns.distinct_items,
            item_variants=self.item_variants,
        )

    @cached_property
    def matching_lines(self) -> Step:
        """The `basket` and `code` of each line whose item is in a pattern."""
        return load_materialized(
            "counting/matching_lines", lines=self.baskets.lines, pattern_items=self.pattern_items
        )

    @cached_property
    def supporting_baskets(self) -> Step:
        """Each `basket` that contains a `pattern`."""
        inputs = {"matching_lines": self.matching_lines, "pattern_items": self.pattern_items}
        return load_build_side(
            "counting/supporting_baskets",
            candidate_baskets=load_build_side("counting/candidate_baskets", **inputs),
            **inputs,
        )

    @cached_property
    def counts(self) -> Step:
        """The `count` of each `pattern`."""
        return load_materialized(
            "counting/counts",
            pattern_ids=self.patterns.ids,
            supporting_baskets=self.supporting_baskets,
        )

    @cached_property
    def supports(self) -> Step:
        """The patterns' rows with their `count` and `support`."""
        return load_view(
            "counting/support",
            patterns=self.patterns.rows,
            pattern_ids=self.patterns.ids,
            counts=self.counts,
            basket_count=self.baskets.count,
        )

    @cached_property
    def sensitive_lines(self) -> Step:
        """Each `code` in each `basket` that contains a pattern."""
        lines, items = self.baskets.lines, self.baskets.items
        return load_materialized(
            "counting/sensitive_lines",
            lines=lines,
            items=items,
            supporting_baskets=self.supporting_baskets,
        )

    @cached_property
    def sensitive_basket_sizes(self) -> Step:
        """The `size` of each supporting `basket`, and whether it `can_become_empty`."""
        return load_materialized(
            "counting/sensitive_basket_sizes",
            sensitive_lines=self.sensitive_lines,
            pattern_items=self.pattern_items,
        )

    @cached_property
    def inverted_file(self) -> Step:
        """The `supporting_baskets` with their `degree` and `size`."""
        return load_view(
            "counting/inverted_file",
            supporting_baskets=self.supporting_baskets,
            sensitive_basket_sizes=self.sensitive_basket_sizes,
        )

    @cached_property
    def named_inverted_file(self) -> Step:
        """The `inverted_file` with each `secret` as it was first given, and its `position`."""
        return load_view(
            "counting/named_inverted_file.duckdb",
            inverted_file=self.inverted_file,
            pattern_ids=self.patterns.ids,
            patterns=self.patterns.rows,
        )


def build_support_table(baskets: Baskets, patterns: Step) -> Step:
    """Return the step that computes the result of `support`."""
    matches = PatternMatches(load_pattern_table(patterns, baskets, is_normalized=False), baskets)
    return sort_rows(matches.supports, select="itemset, count, support", by="position")


def build_inverted_file(baskets: Baskets, secrets: Step, missing: Missing) -> Step:
    """Return the step that computes the result of `inverted_file`."""
    select, sort_key = INVERTED_FILE_ORDER
    return sort_rows(
        match_secrets(baskets, secrets, missing).named_inverted_file, select=select, by=sort_key
    )


def match_secrets(baskets: Baskets, secrets: Step, missing: Missing) -> PatternMatches:
    """Match secrets in a user's table, and reject the table if it appears to be misread."""
    return _match_patterns(baskets, secrets, missing, rejects_misreadings=True)


def match_patterns(baskets: Baskets, patterns: Step, missing: Missing) -> PatternMatches:
    """Match patterns by their normalized items, as a recipient would find them."""
    return _match_patterns(baskets, patterns, missing, rejects_misreadings=False)


def _match_patterns(
    baskets: Baskets, table: Step, missing: Missing, *, rejects_misreadings: bool
) -> PatternMatches:
    check_choice("missing", missing, get_args(Missing))
    matches = PatternMatches(
        load_pattern_table(table, baskets, is_normalized=True), baskets.non_empty
    )
    patterns = matches.patterns
    rows = patterns.rows
    if rejects_misreadings:
        rows = add_assertions(rows, DataError, *find_source_misreadings(matches))
    if missing == "error":
        item_variants = matches.item_variants
        rows = add_assertions(
            rows, DataError, load_view("counting/checks/empty_source", item_variants=item_variants)
        )
        rows = add_assertions(
            rows,
            SecretError,
            load_view("counting/checks/no_secrets", patterns=patterns.rows),
            load_view(
                "counting/checks/unknown_items.duckdb",
                normalized_items=patterns.normalized_items,
                item_variants=item_variants,
            ),
        )
    return PatternMatches(patterns.with_rows(rows), matches.baskets)
