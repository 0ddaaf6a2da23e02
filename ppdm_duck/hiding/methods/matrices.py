"""Sanitization matrices: the release is the baskets, as rows of 0 and 1, times a matrix.

Each secret has one marked pair of items: a partner (row) and a victim (column). Its entry, -1,
deletes the victim from the baskets that contain the partner. A non-sensitive frequent pair has the
entry 1, which offsets a -1. Only the victims' columns are computed.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from ppdm_duck.engine.steps import Step, load_build_side, load_materialized, load_view, union_steps
from ppdm_duck.hiding.methods.method import Method
from ppdm_duck.hiding.methods.ranking import prevent_empty_baskets
from ppdm_duck.hiding.problem import HidingProblem

# Standard deviations from an expected count to its limit. About 1 draw in 10,000 exceeds it.
_Z_SCORE = 4


def propose_hidden_first(problem: HidingProblem) -> Step:
    """Delete the victim from every basket that contains a marked pair."""
    matrix = SanitizationMatrix(problem, has_positive_entries=False)
    return matrix.select_victims(matrix.select_keepable_cells())


def propose_non_hidden_first(problem: HidingProblem) -> Step:
    """Keep a victim wherever positive entries offset the negative ones, even if a secret stays."""
    matrix = SanitizationMatrix(problem)
    return matrix.select_victims(matrix.select_keepable_cells())


def propose_hpcme(problem: HidingProblem) -> Step:
    """Keep each keepable victim with a probability that is low enough to hide the secrets."""
    matrix = SanitizationMatrix(problem)
    keepable = matrix.select_keepable_cells()
    limits = matrix.build_secret_limits(keepable)
    return matrix.select_victims(_sample_kept_cells(problem, keepable, limits))


def propose_matrix(problem: HidingProblem) -> Step:
    """Sample like `hpcme`, hide the marked pairs too, and add the distortion probability."""
    matrix = SanitizationMatrix(problem)
    keepable = matrix.select_keepable_cells(has_distortion=True)
    limits = union_steps(matrix.build_secret_limits(keepable), matrix.build_pair_limits(keepable))
    return matrix.select_victims(_sample_kept_cells(problem, keepable, limits))


@dataclass(frozen=True)
class SanitizationMatrix:
    """The matrix of a hiding problem, and its product with the baskets."""

    problem: HidingProblem
    has_positive_entries: bool = True

    @cached_property
    def non_sensitive_items(self) -> Step:
        """The normalized items of the non-sensitive frequent itemsets."""
        secrets = self.problem.secrets
        return load_materialized(
            "hiding/matrices/non_sensitive_items.duckdb",
            itemsets=self.problem.constraint_plan.itemsets,
            item_variants=secrets.item_variants,
            distinct_items=secrets.patterns.distinct_items,
        )

    @cached_property
    def marked_pairs(self) -> Step:
        """The `partner` and `victim` that hide each `pattern`."""
        return load_build_side(
            "hiding/matrices/marked_pairs.duckdb",
            distinct_items=self.problem.secrets.patterns.distinct_items,
            quotas=self.problem.quotas,
            non_sensitive_items=self.non_sensitive_items,
            seed_row=self.problem.seed,
        )

    @cached_property
    def entries(self) -> Step:
        """The `entry` in the row of a `partner` and the column of a `victim`."""
        return load_build_side(
            "hiding/matrices/matrix_entries.duckdb",
            marked_pairs=self.marked_pairs,
            non_sensitive_items=self.non_sensitive_items,
            has_positive_entries=self.has_positive_entries,
        )

    @cached_property
    def product_cells(self) -> Step:
        """The `product` for each `basket` and `normalized_item` that a -1 entry affects."""
        return load_materialized(
            "hiding/matrices/product_cells",
            marked_baskets=self._marked_baskets,
            marked_lines=self._marked_lines,
            item_variants=self.problem.secrets.item_variants,
            matrix_entries=self.entries,
        )

    def select_keepable_cells(self, *, has_distortion: bool = False) -> Step:
        """Return the cells with a positive product and, if `has_distortion`, with no 1 entry."""
        return load_materialized(
            "hiding/matrices/keepable_cells",
            product_cells=self.product_cells,
            matrix_entries=self.entries,
            has_distortion=has_distortion,
        )

    def build_secret_limits(self, keepable_cells: Step) -> Step:
        """Return how many of `keepable_cells` each quota allows to stay."""
        return load_view(
            "hiding/matrices/secret_keep_limits",
            quotas=self.problem.quotas,
            quota_baskets=self.problem.quota_baskets,
            marked_pairs=self.marked_pairs,
            keepable_cells=keepable_cells,
        )

    def build_pair_limits(self, keepable_cells: Step) -> Step:
        """Return how many of `keepable_cells` may stay with each marked pair infrequent."""
        return load_view(
            "hiding/matrices/pair_keep_limits",
            marked_baskets=self._marked_baskets,
            keepable_cells=keepable_cells,
            threshold=self.problem.constraint_plan.damage_threshold,
        )

    def select_victims(self, kept_cells: Step) -> Step:
        """Return the `product_cells` that are not in `kept_cells`, without emptying a basket."""
        victims = load_materialized(
            "hiding/matrices/deleted_cells", product_cells=self.product_cells, kept_cells=kept_cells
        )
        return prevent_empty_baskets(self.problem, victims, self._marked_lines)

    @cached_property
    def _marked_baskets(self) -> Step:
        return load_materialized(
            "hiding/matrices/marked_baskets",
            matching_lines=self.problem.secrets.matching_lines,
            item_variants=self.problem.secrets.item_variants,
            matrix_entries=self.entries,
            published_baskets=self.problem.groups.published_baskets,
        )

    @cached_property
    def _marked_lines(self) -> Step:
        baskets = self.problem.secrets.baskets
        return load_materialized(
            "hiding/matrices/marked_lines",
            lines=baskets.lines,
            items=baskets.items,
            marked_baskets=self._marked_baskets,
        )


def _sample_kept_cells(problem: HidingProblem, keepable_cells: Step, keep_limits: Step) -> Step:
    return load_view(
        "hiding/matrices/sample_kept_cells",
        keepable_cells=keepable_cells,
        keep_limits=keep_limits,
        seed_row=problem.seed,
        z_score=_Z_SCORE,
    )


def _declare_method(propose: Callable[[HidingProblem], Step], citation: str) -> Method:
    """Declare a matrix method. None can hide a secret of one item, which has no pair to mark."""
    return Method(propose, "matrix", citation, always_hides=False)


METHODS = {
    "hidden_first": _declare_method(propose_hidden_first, "Lee, Chang and Chen 2004"),
    "non_hidden_first": _declare_method(propose_non_hidden_first, "Lee, Chang and Chen 2004"),
    "hpcme": _declare_method(propose_hpcme, "Lee, Chang and Chen 2004"),
    "matrix": _declare_method(propose_matrix, "Wang and Lee 2008"),
}
