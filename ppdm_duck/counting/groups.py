"""The groups of baskets that a recipient could mine separately. In SQL, `slice` names a group."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from ppdm_duck.counting.options import GroupingOptions
from ppdm_duck.counting.patterns import PatternMatches
from ppdm_duck.counting.tables import Table
from ppdm_duck.engine.steps import (
    Sql,
    Step,
    add_assertions,
    create_empty_relation,
    load_materialized,
    load_view,
    materialize_step,
    quote_literal,
    union_steps,
)
from ppdm_duck.errors import DataError
from ppdm_duck.io.columns import ensure_list

# A kept column with more distinct values does not define groups unless `by` or `period` names it.
MAX_GROUP_VALUES = 50
# In a repeated release the table also holds every basket ever published. These columns flag the
# baskets that are not yet published, and those that are in this release.
IS_NEW, IS_CURRENT = "ppdm_is_new", "ppdm_is_current"

_UNLIMITED = 2**62
_NO_UNGROUPABLE_REASONS = create_empty_relation(name="varchar", reason="varchar")


@dataclass(frozen=True)
class BasketGroups:
    """The groups of one table. With `has_history`, the table marks new and current baskets."""

    table: Table
    options: GroupingOptions
    kept_columns: Sequence[str] = ()
    has_threshold: bool = False  # whether a support threshold applies, not only ratio limits
    has_history: bool = False

    @cached_property
    def unchecked_columns(self) -> Step:
        """The `name` of each kept column that defines no groups, and the `reason`."""
        rows = union_steps(_NO_UNGROUPABLE_REASONS, *self._ungroupable_reasons_by_column.values())
        return Step("unchecked", "from $rows where reason is not null", {"rows": rows})

    @cached_property
    def memberships(self) -> Step:
        """Each `basket` of each group, excluding the group that is the whole table."""
        by, period = ensure_list(self.options.by), ensure_list(self.options.period)
        implicit_groupings = [
            ((name,), reason) for name, reason in self._ungroupable_reasons_by_column.items()
        ]
        requested_groupings = dict.fromkeys([*((name,) for name in by), tuple(by)] if by else [])
        all_groupings = [
            *implicit_groupings,
            *((names, _NO_UNGROUPABLE_REASONS) for names in requested_groupings),
        ]
        # A scope is a subset of the table that is grouped separately: its label and flag column.
        scopes = {"": None, "this release": IS_CURRENT} if self.has_history else {"": None}
        parts = [
            self._build_memberships(scope, flag_column, names, reason, self.options.min_group_count)
            for scope, flag_column in scopes.items()
            for names, reason in all_groupings
        ]
        # A recipient can pool periods, or the new baskets of successive releases, and counts below
        # `min_group_count` could then sum to a frequent one. Under a support threshold, those
        # groups therefore get no exemption for low counts.
        min_threshold = 1 if self.has_threshold else self.options.min_group_count
        if self.has_history:
            parts.append(self._build_memberships("this release", IS_CURRENT))
            parts.append(
                self._build_memberships("new baskets", IS_NEW, min_threshold=min_threshold)
            )
        # The scopes of the groups that can be pooled: the new baskets of a repeated release and,
        # with `period`, this release or the whole table. `period` is added to every grouping.
        partition_scopes: dict[str, str | None] = (
            {"new baskets": IS_NEW} if self.has_history else {}
        )
        if period:
            partition_scopes = (
                {**partition_scopes, "this release": IS_CURRENT} if self.has_history else {"": None}
            )
        parts += [
            self._build_memberships(scope, flag_column, (*period, *names), reason, min_threshold)
            for scope, flag_column in partition_scopes.items()
            for names, reason in [((), _NO_UNGROUPABLE_REASONS)] * bool(period) + all_groupings
        ]
        if not parts:
            return self._build_memberships("", None, is_empty=True)
        requested_reasons = (
            self._find_ungroupable_reason(name, _UNLIMITED) for name in self.options.column_names
        )
        problems = (
            load_view("counting/checks/ungroupable_column", ungroupable_reasons=reason)
            for reason in requested_reasons
        )
        return add_assertions(materialize_step(union_steps(*parts)), DataError, *problems)

    @cached_property
    def published_baskets(self) -> Step:
        """Each `basket` that was published before."""
        is_published = Sql(f"not record.{IS_NEW}" if self.has_history else "false")
        inputs = {"cells": self.table.cells, "is_published": is_published}
        return Step("published_baskets", "select basket from $cells where $is_published", inputs)

    @cached_property
    def _ungroupable_reasons_by_column(self) -> dict[str, Step]:
        """The ungroupable reason of each kept column that neither `by` nor `period` names."""
        requested_names = {name.lower() for name in self.options.column_names}
        return {
            name: self._find_ungroupable_reason(name, MAX_GROUP_VALUES)
            for name in self.kept_columns
            if name.lower() not in requested_names
        }

    def _find_ungroupable_reason(self, name: str, max_value_count: int) -> Step:
        """Return a step with the reason why column `name` cannot group the baskets, or null."""
        return load_materialized(
            "counting/groups/ungroupable_reason",
            cells=self.table.cells,
            name=name,
            label_sql=self._build_label_sql("", [name]),
            scope_filter=Sql(f"record.{IS_CURRENT}" if self.has_history else "true"),
            max_value_count=max_value_count,
        )

    def _build_memberships(
        self,
        scope: str,
        flag_column: str | None,
        names: Sequence[str] = (),
        reasons: Step = _NO_UNGROUPABLE_REASONS,
        min_threshold: int = 1,
        *,
        is_empty: bool = False,
    ) -> Step:
        """Group the baskets of `scope` by columns `names`. Without `names`, they form one group.

        There are no groups if `reasons` has an ungroupable reason. A secret whose count in a group
        is below `min_threshold` is exempt from the limits in that group.
        """
        return load_view(
            "counting/groups/memberships",
            cells=self.table.cells,
            label_sql=self._build_label_sql(scope, names),
            scope_filter=Sql(
                "false" if is_empty else f"record.{flag_column}" if flag_column else "true"
            ),
            scope_name=scope if names else Sql("cast(null as varchar)"),
            ungroupable_reasons=reasons,
            min_threshold=int(min_threshold),
        )

    def _build_label_sql(self, scope: str, names: Sequence[str]) -> Sql:
        """Return SQL for a group's label, such as `region = north`."""
        values = (
            f"{quote_literal(name)} || "
            f"coalesce(' = ' || cast({self.table.get_column_sql(name)} as varchar), ' is null')"
            for name in names
        )
        return Sql(" || ', ' || ".join([*[quote_literal(scope)] * bool(scope), *values]) or "''")


@dataclass(frozen=True)
class GroupSupportCounts:
    """Pattern counts in the whole table and in each of its groups."""

    matches: PatternMatches
    memberships: Step

    @cached_property
    def sizes(self) -> Step:
        """The number of `baskets` in each group."""
        baskets = self.matches.baskets
        return load_materialized(
            "counting/groups/sizes",
            memberships=self.memberships,
            lines=baskets.lines,
            basket_count=baskets.count,
        )

    @cached_property
    def supporting_baskets(self) -> Step:
        """Each `basket` that contains a `pattern`, once for each of its groups."""
        return load_view(
            "counting/groups/supporting_baskets",
            supporting_baskets=self.matches.supporting_baskets,
            memberships=self.memberships,
        )

    @cached_property
    def counts(self) -> Step:
        """The `count` of each `pattern` in each group."""
        return load_materialized(
            "counting/groups/counts",
            counts=self.matches.counts,
            group_supporting_baskets=self.supporting_baskets,
        )
