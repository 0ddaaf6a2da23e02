"""A user's rules, encoded so that a kernel can match them in baskets."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from ppdm_duck.counting.baskets import Baskets, add_normalized_items
from ppdm_duck.counting.patterns import Patterns
from ppdm_duck.engine.steps import (
    Sql,
    Step,
    add_assertions,
    load_build_side,
    load_materialized,
    load_view,
    quote_identifier,
)
from ppdm_duck.errors import DataError
from ppdm_duck.io.rules import RULE_SIDES

RULE_CODES_TYPE = 'struct("position" integer, is_consequent boolean, code integer)[]'


@dataclass(frozen=True)
class InputRules:
    """Rows with `position`, `antecedent`, `consequent` and a list of `scores`."""

    rows: Step

    @cached_property
    def rule_items(self) -> Step:
        """Each `item` at each `position`, and whether it `is_consequent`."""
        return load_view("mining/rules/rule_items.duckdb", rules=self.rows)

    @cached_property
    def vocabulary(self) -> Step:
        """Each distinct `item`, whose `position` is its code."""
        return load_build_side("mining/rules/vocabulary.duckdb", rule_items=self.rule_items)

    @cached_property
    def rule_codes(self) -> Step:
        """The `rule_items` with a `code` in place of each item."""
        return load_view(
            "mining/rules/rule_codes", rule_items=self.rule_items, vocabulary=self.vocabulary
        )

    def build_dictionary(self, baskets: Baskets) -> Step:
        """Return the `code` of each `item` in `baskets` that a rule names, by exact text."""
        normalized_items = Patterns(
            self.vocabulary, is_normalized=False, item_type_source=baskets.lines
        ).normalized_items
        item_variants = add_normalized_items(baskets.items, is_normalized=False)
        return load_build_side(
            "mining/rules/dictionary",
            normalized_items=normalized_items,
            item_variants=item_variants,
        )


def read_rules(table: Step, score_columns: Sequence[str] = ()) -> InputRules:
    """Read rules from a table with `antecedent`, `consequent` and the numeric `score_columns`."""
    nulls = ", ".join(
        f"null as {quote_identifier(name)}" for name in dict.fromkeys([*RULE_SIDES, *score_columns])
    )
    table = load_view("counting/pad_missing_columns.duckdb", table=table, nulls=Sql(nulls))
    score_expressions = (
        f"nullif(try_cast({quote_identifier(name)} as double), 'nan')" for name in score_columns
    )
    rows = load_materialized(
        "mining/rules/rules.duckdb",
        table=table,
        scores_sql=Sql(f"[{', '.join(score_expressions)}]"),
    )
    invalid_scores = (
        load_view(
            "mining/rules/invalid_score_column.duckdb",
            table=table,
            name=name,
            column=Sql(quote_identifier(name)),
        )
        for name in score_columns
    )
    malformed = load_view("mining/rules/malformed_rules.duckdb", rules=rows)
    return InputRules(add_assertions(rows, DataError, malformed, *invalid_scores))
