"""The steps from a hiding problem to its edits, and the recount of the edited table."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from ppdm_duck.counting.baskets import Baskets
from ppdm_duck.counting.groups import GroupSupportCounts
from ppdm_duck.counting.patterns import PatternMatches
from ppdm_duck.counting.tables import Table
from ppdm_duck.engine.steps import Step, create_empty_relation, load_view
from ppdm_duck.hiding.methods import METHODS
from ppdm_duck.hiding.methods.method import Method
from ppdm_duck.hiding.problem import HidingProblem


@dataclass(frozen=True)
class Pipeline:
    """The steps of one hiding job, on any backend."""

    problem: HidingProblem

    @property
    def method(self) -> Method:
        """The method that the options name."""
        return METHODS[self.problem.options.method]

    @cached_property
    def edits(self) -> Step:
        """The `action` on each `basket` and `item`, and its `cost` if a column gives one."""
        return self.method.edit_type.build_edits(self.problem, self._proposal)

    @cached_property
    def lower_bound(self) -> Step | None:
        """A `lower_bound` on the itemsets that any solution loses, if the method proves one."""
        build_bound = self.method.lower_bound
        return None if build_bound is None else build_bound(self.problem)

    def apply_edits(self, table: Table, id_columns: Sequence[str] = ()) -> Step:
        """Return the cells of `table` after the edits. Synthetic ids are put in `id_columns`."""
        return self.method.edit_type.apply_edits(table, self._proposal, self.edits, id_columns)

    def build_verification_bounds(self, released: Baskets) -> Step:
        """Return each secret's count in `released` and its highest allowed count, per group."""
        return self.problem.constraint_plan.build_verification_bounds(self._count_secrets(released))

    def find_violations(self, released: Baskets) -> Step:
        """Return a step with a `message` if a secret exceeds a limit in `released`."""
        problem, group_counts = self.problem, self._count_secrets(released)
        editable_matches = (
            load_view(
                "hiding/checks/editable_matches",
                group_supporting_baskets=group_counts.supporting_baskets,
                published_baskets=problem.groups.published_baskets,
            )
            if problem.groups.has_history
            else create_empty_relation(pattern="bigint", slice="varchar")
        )
        has_protected_items = problem.options.protect is not None
        return load_view(
            "hiding/checks/violated_limits",
            bounds=problem.constraint_plan.build_verification_bounds(group_counts),
            editable_matches=editable_matches,
            has_published_baskets=problem.groups.has_history,
            advice="Protect less." if has_protected_items else "Try another method.",
        )

    @cached_property
    def _proposal(self) -> Step:
        return self.method.propose(self.problem)

    def _count_secrets(self, released: Baskets) -> GroupSupportCounts:
        matches = PatternMatches(self.problem.secrets.patterns, released.non_empty)
        return GroupSupportCounts(matches, self.problem.groups.memberships)
