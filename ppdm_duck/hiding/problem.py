"""The input of a hiding method: the constraints, as quotas on the secrets' supporting baskets."""

from dataclasses import dataclass
from functools import cached_property

from ppdm_duck.counting.groups import BasketGroups, GroupSupportCounts
from ppdm_duck.counting.patterns import PatternMatches, match_patterns
from ppdm_duck.counting.taxonomy import GeneralizedBaskets
from ppdm_duck.engine.steps import (
    Sql,
    Step,
    add_assertions,
    create_empty_relation,
    load_materialized,
    load_view,
)
from ppdm_duck.errors import DataError, OptionError
from ppdm_duck.hiding.constraints import ConstraintPlan
from ppdm_duck.hiding.options import MethodOptions
from ppdm_duck.io.patterns import read_protected_itemsets
from ppdm_duck.validation import format_sql_decimal

# The search stores costs as 32-bit floats, which overflow at 3.4e38.
MAX_CELL_COST = "1e30"


@dataclass(frozen=True)
class HidingProblem:
    """The steps that methods read. Only those that the selected method reads are run.

    A quota is the number of supporting baskets that one secret must lose in one group. A cell here
    is one item in one basket, whereas a row of `Table.cells` may hold a list of items.
    """

    constraint_plan: ConstraintPlan
    groups: BasketGroups
    options: MethodOptions

    @property
    def secrets(self) -> PatternMatches:
        """The secrets, matched in the original table."""
        return self.constraint_plan.secrets

    @cached_property
    def group_counts(self) -> GroupSupportCounts:
        """The secrets' original counts in the whole table and in each group."""
        return GroupSupportCounts(self.secrets, self.groups.memberships)

    @cached_property
    def seed(self) -> Step:
        """One row with the `seed`.

        The default hashes `format_seed_arguments`, and the sensitive baskets' ids and sizes.
        """
        seed = self.options.seed
        return load_materialized(
            "hiding/constraints/seed",
            seed=None if seed is None else str(seed),
            arguments=self.constraint_plan.constraints.format_seed_arguments(self.options.margin),
            sensitive_basket_sizes=self.secrets.sensitive_basket_sizes,
        )

    @cached_property
    def sensitive_baskets(self) -> Step:
        """Each `basket` that supports a secret, with `tie_breaker` and `can_become_empty`."""
        return load_materialized(
            "hiding/constraints/sensitive_baskets",
            sensitive_basket_sizes=self.secrets.sensitive_basket_sizes,
            seed_row=self.seed,
        )

    @cached_property
    def quotas(self) -> Step:
        """The `required_reduction` of each `pattern`'s count in each group, with its `quota_id`."""
        return load_materialized(
            "hiding/constraints/quotas",
            group_counts=self.group_counts.counts,
            target_counts=self._build_target_counts(),
        )

    @cached_property
    def quota_baskets(self) -> Step:
        """Each `basket` that counts toward a `quota_id` and may be edited."""
        return load_view(
            "hiding/constraints/quota_baskets",
            group_supporting_baskets=self.group_counts.supporting_baskets,
            quotas=self.quotas,
            published_baskets=self.groups.published_baskets,
        )

    @cached_property
    def protected_cells(self) -> Step:
        """Each `basket` and item `code` that `protect` excludes from deletion."""
        if not (itemsets := read_protected_itemsets(self.options.protect)):
            return self._create_empty_cells()
        table = Step("protect", "select unnest($itemsets) as itemset", {"itemsets": itemsets})
        matches = match_patterns(self.groups.table.baskets, table, self.options.missing)
        return load_materialized(
            "hiding/constraints/protected_cells",
            supporting_baskets=matches.supporting_baskets,
            pattern_items=matches.pattern_items,
            sensitive_baskets=self.sensitive_baskets,
            threshold=self.constraint_plan.damage_threshold,
        )

    @cached_property
    def costs(self) -> Step:
        """The `cost` of deleting an item `code` from a `basket`."""
        if self.options.cost is None:
            return self._create_empty_cells("0::double as cost")
        table = self.groups.table
        costs = load_materialized(
            "hiding/constraints/deletion_costs",
            cells=table.cells,
            sensitive_baskets=self.sensitive_baskets,
            pattern_items=self.secrets.pattern_items,
            cost_expression=Sql(table.get_column_sql(self.options.cost)),
        )
        wrong_layout = load_view("hiding/checks/cost_with_lists", cells=table.cells)
        out_of_range = load_view(
            "hiding/checks/cost_out_of_range",
            costs=costs,
            cost_column=self.options.cost,
            max_cost=MAX_CELL_COST,
        )
        costs = add_assertions(costs, OptionError, wrong_layout)
        return add_assertions(costs, DataError, out_of_range)

    @cached_property
    def random_draws(self) -> Step:
        """Each `pattern`'s `draw` in [0, 1), which selects its target from the allowed range."""
        return load_view(
            "hiding/constraints/random_draws",
            group_counts=self.group_counts.counts,
            pattern_ids=self.secrets.patterns.ids,
            seed_row=self.seed,
        )

    def build_target_ratios(self, ratios: Step) -> Step:
        """Return the target `ratio` of each limit in `ratios`, in the group of each `quota_id`."""
        return load_view(
            "hiding/constraints/target_ratios.duckdb",
            ratios=ratios,
            quotas=self.quotas,
            random_draws=self.random_draws,
            group_sizes=self.group_counts.sizes,
            margin=format_sql_decimal(self.options.margin),
        )

    def _build_target_counts(self) -> Step:
        """Return the count (`highest`) to which each secret is reduced in each group."""
        constraints = self.constraint_plan.constraints
        if constraints.disclosure is not None:
            return self.constraint_plan.build_disclosure_bounds(self.group_counts)
        if not constraints.has_threshold:
            return create_empty_relation(pattern="bigint", slice="varchar", highest="bigint")
        return load_view(
            "hiding/constraints/target_counts",
            possible_thresholds=constraints.build_threshold_step(self._build_possible_sizes()),
            margin=format_sql_decimal(self.options.margin),
            minimal_secrets=load_view(
                "hiding/constraints/minimal_secrets",
                distinct_items=self.secrets.patterns.distinct_items,
            ),
            supporting_baskets=self.secrets.supporting_baskets,
            sensitive_baskets=self.sensitive_baskets,
            random_draws=self.random_draws,
        )

    def _build_possible_sizes(self) -> Step:
        """Return the sizes that each group can have after deletions empty some of its baskets."""
        baskets, path = self.secrets.baskets, "hiding/constraints/possible_group_sizes"
        group_inputs = {
            "memberships": self.group_counts.memberships,
            "group_sizes": self.group_counts.sizes,
        }
        if not isinstance(baskets, GeneralizedBaskets):
            return load_view(path, sensitive_baskets=self.sensitive_baskets, **group_inputs)
        sensitive_baskets = load_materialized(
            "hiding/constraints/emptiable_under_taxonomy",
            sensitive_baskets=self.sensitive_baskets,
            pattern_items=self.secrets.pattern_items,
            lines=baskets.base_baskets.lines,
            names=baskets.names,
        )
        sizes = load_materialized(path, sensitive_baskets=sensitive_baskets, **group_inputs)
        return load_view("hiding/constraints/smallest_group_sizes", possible_sizes=sizes)

    def _create_empty_cells(self, *extra_columns: str) -> Step:
        """Return no rows, with the table's own type of `basket`, a `code` and `extra_columns`."""
        columns = Sql(", ".join(["basket", "code", *extra_columns]))
        inputs = {"matching_lines": self.secrets.matching_lines, "columns": columns}
        template = "select $columns from $matching_lines where false"
        return Step("empty_cells", template, inputs)
