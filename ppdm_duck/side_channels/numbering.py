"""Line numbers and row ids, whose gaps would show where rows were deleted."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from ppdm_duck.engine.steps import (
    Step,
    add_assertions,
    load_build_side,
    load_view,
    materialize_step,
)
from ppdm_duck.errors import DataError
from ppdm_duck.io.columns import ensure_list
from ppdm_duck.side_channels.column_values import (
    MIN_AGREEMENT,
    MIN_CASE_COUNT,
    KeptColumnValues,
    build_name_condition,
    filter_findings,
)
from ppdm_duck.side_channels.options import ColumnRewriteOptions

# If this fraction of baskets continue another basket's numbers, the numbering is table-wide:
# closing the gaps within each basket would open new ones between baskets.
_MIN_CONTINUED_FRACTION = 0.05


@dataclass(frozen=True)
class Numberings:
    """The kept columns that count up, within baskets or over the table."""

    values: KeptColumnValues

    def find_problems(self, rewrites: ColumnRewriteOptions) -> Step:
        """Return a `message` for each column that has new gaps.

        Renumbered columns are exempt, and so are unique ids whose gaps pseudonyms hide.
        """
        is_renumbered = build_name_condition(ensure_list(rewrites.renumber))
        is_pseudonymized = build_name_condition(ensure_list(rewrites.pseudonymize))
        is_safe = f"{is_renumbered} or is_unique and {is_pseudonymized}"
        exposed = filter_findings(self._numberings, f"is_evident and not ({is_safe})")
        return load_view(
            "side_channels/new_gaps.duckdb",
            numberings=exposed,
            can_rewrite=rewrites.is_supported,
            original_integers=_rank_integers(self.values.original, exposed),
            remaining_integers=_rank_integers(self.values.remaining, exposed),
        )

    def renumber_values(self, names: Sequence[str]) -> Step:
        """Return the new `text` of each column in `names` at each `position`."""
        values = self.values
        numberings = filter_findings(self._numberings, build_name_condition(names))
        new_values = load_view(
            "side_channels/renumbered_values.duckdb",
            numberings=numberings,
            original_values=values.original,
            ranked_integers=_rank_integers(values.remaining, numberings),
        )
        problems = load_view(
            "side_channels/non_integer_columns.duckdb",
            numbered_columns=values.numbered_columns,
            numberings=numberings,
            names=names,
            sample_values=values.sample,
        )
        return materialize_step(add_assertions(new_values, DataError, problems))

    @cached_property
    def _numberings(self) -> Step:
        values = self.values
        minimums = {"min_agreement": MIN_AGREEMENT, "min_case_count": MIN_CASE_COUNT}
        all_columns = _add_scope(values.numbered_columns, is_table_wide=False)
        basket_sequences = load_build_side(
            "side_channels/basket_sequences.duckdb",
            ranked_integers=materialize_step(_rank_integers(values.sample, all_columns)),
            **minimums,
        )
        unique_columns = _add_scope(
            filter_findings(basket_sequences, "is_unique"), is_table_wide=True
        )
        return load_build_side(
            "side_channels/numberings.duckdb",
            numbered_columns=values.numbered_columns,
            basket_sequences=basket_sequences,
            ranked_integers=materialize_step(_rank_integers(values.original, unique_columns)),
            min_continued_fraction=_MIN_CONTINUED_FRACTION,
            **minimums,
        )


def _rank_integers(column_values: Step, scoped_columns: Step) -> Step:
    return load_view(
        "side_channels/ranked_integers.duckdb",
        column_values=column_values,
        scoped_columns=scoped_columns,
    )


def _add_scope(columns: Step, *, is_table_wide: bool) -> Step:
    template = "select column_number, $is_table_wide as is_table_wide from $columns"
    return Step("scoped_columns", template, {"columns": columns, "is_table_wide": is_table_wide})
