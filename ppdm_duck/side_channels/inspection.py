"""The kernel that decides, for each kept column, whether it marks the edited baskets."""

import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from ppdm_duck.engine.udfs import declare_table_udf
from ppdm_duck.side_channels.column_values import MIN_AGREEMENT
from ppdm_duck.side_channels.line_patterns import (
    Filler,
    find_filler,
    find_running_term,
    has_constant_sum,
)
from ppdm_duck.side_channels.relations import Relation, Target
from ppdm_duck.side_channels.samples import LINE_COUNT, SAMPLE_TYPE, Floats, Sample, Term
from ppdm_duck.side_channels.term_search import TermSearch

_RUNNING_TOTAL_ROWS = 600
_FINDING_SCHEMA: dict[str, Any] = {
    "column_number": pl.Int64,
    "message": pl.String,
    "factors": pl.List(pl.Int64),
    "slope": pl.Float64,
    "intercept": pl.Float64,
    "decimals": pl.Int32,
}


@declare_table_udf(
    "ppdm_kernel_kept_columns",
    [SAMPLE_TYPE, SAMPLE_TYPE, SAMPLE_TYPE, "bigint[]", "varchar"],
    "column_number bigint, message varchar, factors bigint[], slope double, intercept double, "
    "decimals integer",
)
def inspect_kept_columns(
    reference: pl.Series,
    before: pl.Series,
    after: pl.Series,
    list_column_numbers: pl.Series,
    options: str,
) -> pl.DataFrame:
    """Return a `message` for each column to refuse, and a formula for each one to recompute.

    Args:
        reference: Rows of original baskets, in which relations are sought.
        before: The original rows of edited baskets.
        after: The remaining rows of the same baskets.
        list_column_numbers: The 1-based numbers of the columns that contain lists.
        options: JSON with the `names`, `renumber`, `recompute` and `can_rewrite` of `Inspection`.
    """
    if reference.is_empty():
        return pl.DataFrame(schema=_FINDING_SCHEMA)
    settings = json.loads(options)
    # Without edits, the sample serves as baskets that did not change.
    sample, original, remaining = (
        Sample.from_rows(reference if rows.is_empty() else rows, len(settings["names"]))
        for rows in (reference, before, after)
    )
    list_columns = {column_number - 1 for column_number in list_column_numbers}
    inspection = Inspection(sample, original, remaining, list_columns, **settings)
    with np.errstate(all="ignore"):  # Products of large ids may overflow.
        return pl.DataFrame(inspection.list_findings(), _FINDING_SCHEMA)


@dataclass(frozen=True)
class Inspection:
    """Relations that hold in `sample`, tested on edited baskets `before` and `after` deletion."""

    sample: Sample
    before: Sample
    after: Sample
    list_columns: set[int]
    names: list[str]
    renumber: list[str]
    recompute: list[str]
    can_rewrite: bool

    def list_findings(self) -> list[dict[str, Any]]:
        """Return a row of `inspect_kept_columns` for each column that has a finding."""
        findings = (
            {"column_number": column + 1, **finding}
            for column, name in enumerate(self.names)
            if name not in self.renumber and (finding := self._inspect_column(column))
        )
        return list(findings)

    def _inspect_column(self, column: int) -> dict[str, Any]:
        name, relation = self.names[column], self._relations.get(column)
        if self._loses_carrier(column):
            fix = "Copy the value to every line of its basket, or leave"
            return self._build_refusal(column, "has its value on only one line of each basket", fix)
        if name in self.recompute:
            return self._plan_recompute(column, relation)
        if relation and relation.is_evident and self._breaks_relation(column, relation):
            fix = "Leave"
            if self.can_rewrite and self._is_recomputable(column, relation):
                fix = f'Recompute it with recompute=["{name}"], or leave'
            return self._build_refusal(column, self._describe_relation(column, relation), fix)
        if column not in self._numeric_columns:
            return {}
        if self._changes_term(Term("sum", (column,))) and has_constant_sum(self.sample, column):
            return self._build_refusal(column, "adds up to the same number in every basket")
        if column not in self._basket_level_values:
            term = find_running_term(self.sample, column, self._row_search)
            if term is not None and self._changes_term(term):
                return self._build_refusal(
                    column, f"is a running total of {self._describe_product(term)}"
                )
        return {}

    @cached_property
    def _fillers(self) -> dict[int, Filler]:
        fillers = {column: find_filler(self.sample, column) for column in range(len(self.names))}
        return {column: filler for column, filler in fillers.items() if filler is not None}

    @cached_property
    def _numeric_columns(self) -> list[int]:
        has_numbers = ~np.isnan(self.sample.numbers).all(axis=0)
        return [
            column
            for column in np.flatnonzero(has_numbers).tolist()
            if column not in self.list_columns
        ]

    @cached_property
    def _factors(self) -> list[int]:
        rewritten = {*self.renumber, *self.recompute}
        return [column for column in self._numeric_columns if self.names[column] not in rewritten]

    @cached_property
    def _basket_level_values(self) -> dict[int, Floats]:
        """The value in each basket, of the columns that have one in most baskets."""
        sample, values = self.sample, {}
        for column in [*self._numeric_columns, *self.list_columns]:
            is_filled = sample.sum_by_basket(~np.isnan(sample.numbers[:, column])) > 0
            is_case = is_filled & (sample.line_counts > 1)
            basket_values = self._get_basket_values(sample, column)
            if (~np.isnan(basket_values[is_case])).sum() >= MIN_AGREEMENT * is_case.sum():
                values[column] = basket_values
        return values

    @cached_property
    def _row_search(self) -> TermSearch:
        return TermSearch(self.sample.split_rows(_RUNNING_TOTAL_ROWS), self._factors)

    @cached_property
    def _relations(self) -> dict[int, Relation]:
        basket_level = [column for column in self._factors if column in self._basket_level_values]
        search = TermSearch(self.sample, self._factors, basket_level)
        simulated = self.sample.simulate_deletion()
        targets = [Target(*entry, search, simulated) for entry in self._basket_level_values.items()]
        direct = {each.column: relation for each in targets if (relation := each.find_relation())}
        return direct | {
            each.column: relation
            for each in targets
            if each.column not in direct
            and (relation := each.find_difference_relation(set(direct)))
        }

    def _get_basket_values(self, sample: Sample, column: int) -> Floats:
        is_carrier = self._fillers.get(column, Filler()).find_carriers(sample, column)
        return sample.get_basket_values(np.where(is_carrier, sample.numbers[:, column], np.nan))

    def _loses_carrier(self, column: int) -> bool:
        if (filler := self._fillers.get(column)) is None:
            return False
        before, after = (
            sample.sum_by_basket(filler.find_carriers(sample, column))
            for sample in (self.before, self.after)
        )
        return bool(((before > 0) & (after == 0)).any())

    def _breaks_relation(self, column: int, relation: Relation) -> bool:
        values = self._get_basket_values(self.after, column)
        is_stated = ~np.isnan(values) & ((values != 0) | bool(relation.thresholds))
        return bool((is_stated & relation.detect_changes(self.before, self.after)).any())

    def _changes_term(self, term: Term) -> bool:
        return bool(Relation((term,)).detect_changes(self.before, self.after).any())

    def _is_recomputable(self, column: int, relation: Relation) -> bool:
        """Test whether `recompute` applies. It would overwrite a non-null filler value."""
        # A deleted carrier line cannot be restored either.
        has_plain_lines = self._fillers.get(column, Filler()) == Filler()
        return relation.formula is not None and column not in self.list_columns and has_plain_lines

    def _plan_recompute(self, column: int, relation: Relation | None) -> dict[str, Any]:
        if relation and relation.formula and self._is_recomputable(column, relation):
            slope, intercept, decimals = relation.formula
            factors = [factor + 1 for factor in relation.terms[0].columns]
            return {
                "factors": factors,
                "slope": slope,
                "intercept": intercept,
                "decimals": decimals,
            }
        if (self.sample.line_counts <= 1).all():  # Such a basket keeps its total or is emptied.
            return {}
        return {
            "message": f'recompute names "{self.names[column]}", but in the original no single '
            "multiple and offset relate it to the number of lines in its basket, or to the sum of "
            "a kept column or of a product of kept columns. Leave it out of keep"
            + ("." if relation else ", or keep the columns that it adds up.")
        }

    def _build_refusal(self, column: int, cause: str, fix: str = "Leave") -> dict[str, Any]:
        return {
            "message": f'The kept column "{self.names[column]}" {cause}, so it would show which '
            f"baskets lost items. {fix} it out of keep."
        }

    def _describe_relation(self, column: int, relation: Relation) -> str:
        is_count = relation.terms == (LINE_COUNT,)
        terms = " and ".join(map(self._describe_term, relation.terms))
        if relation.formula is None or relation.formula[:2] != (1, 0):
            return f"follows {terms} in its basket"
        if is_count:
            is_list = column in self.list_columns
            return (
                "is a list as long as its basket" if is_list else "counts the lines of its basket"
            )
        return f"is {terms} in its basket"

    def _describe_term(self, term: Term) -> str:
        if term == LINE_COUNT:
            return "the number of lines"
        product = self._describe_product(term)
        return product if term.aggregate == "value" else f"the {term.aggregate} of {product}"

    def _describe_product(self, term: Term) -> str:
        return " times ".join(f'"{self.names[column]}"' for column in term.columns)
