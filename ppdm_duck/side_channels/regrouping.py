"""Regrouping: a recipient takes other columns as the basket id, and a secret returns.

Every key's groups form one slice of a single regrouped table, so the hiding constraints apply
to them unchanged. The steps that read rows are portable.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property

from ppdm_duck.counting.baskets import Baskets
from ppdm_duck.counting.blocked import BlockedBaskets
from ppdm_duck.counting.groups import IS_CURRENT, GroupSupportCounts
from ppdm_duck.counting.patterns import PatternMatches
from ppdm_duck.counting.tables import Table, read_table
from ppdm_duck.engine.steps import (
    Sql,
    Step,
    create_empty_relation,
    load_build_side,
    load_materialized,
    load_view,
)
from ppdm_duck.hiding.constraints import ConstraintPlan
from ppdm_duck.hiding.problem import HidingProblem
from ppdm_duck.hiding.rules import RulePatterns
from ppdm_duck.io.columns import UNKNOWN_COLUMN, ColumnOptions, ensure_list, match_column_names
from ppdm_duck.mining.queries import RuleQuery
from ppdm_duck.mining.steps import build_mining_step
from ppdm_duck.side_channels.column_values import MIN_AGREEMENT, build_text_sql, number_columns

_SAMPLE_SIZE = 1_000
_LARGE_GROUP_SIZE = 10
_BLOCK_COUNT = 12
_MIN_EVIDENCE_COUNT = 5
_MIN_Z_SCORE = 4
_LEDGER_ADVICE = " A ledger fixes basket and keep, so start a new ledger for that."


@dataclass(frozen=True)
class KeyColumns:
    """The columns of a release that could serve as a basket id."""

    candidates: Step  # column_number, name, is_id_part
    text_sql: str  # a cell's text in the column `column_number`
    has_only_id_parts: bool = False


def select_key_columns(
    table: Table, columns: ColumnOptions, rewritten: Sequence[str] = ()
) -> KeyColumns | None:
    """Return the kept columns and the parts of the basket id, or None if there are none.

    Columns in `rewritten` are skipped, as `table` does not contain their released values.
    """
    excluded = _list_excluded_names(columns, rewritten)
    if not (names := [name for name in columns.attribute_columns if name.lower() not in excluded]):
        return None
    return KeyColumns(
        _select_candidates(number_columns(names), columns),
        build_text_sql(table, names),
        has_only_id_parts=all(match_column_names(name, columns.basket_columns) for name in names),
    )


def read_with_key_columns(rows: Step, columns: ColumnOptions) -> tuple[Table, KeyColumns | None]:
    """Read a release whose column names are unknown, with all its other columns as candidates."""
    if columns.is_wide and not columns.item_columns:  # Every column that is not named is an item.
        table = read_table(rows, columns)
        return table, select_key_columns(table, columns)
    packed = load_view("side_channels/packed_columns.duckdb", table=rows)
    table = read_table(
        packed, replace(columns, private=[*ensure_list(columns.private), "ppdm_column_texts"])
    )
    numbered_columns = load_build_side(
        "side_channels/packed_column_names.duckdb", packed_table=packed
    )
    text_sql = f"{table.get_column_sql('ppdm_column_texts')}[column_number]"
    return table, KeyColumns(_select_candidates(numbered_columns, columns), text_sql)


@dataclass(frozen=True)
class Regrouping:
    """The constraints, checked in a release that is regrouped by each candidate key."""

    constraint_plan: ConstraintPlan
    table: Table
    released: PatternMatches  # the secrets in the baskets of `table`
    key_columns: KeyColumns

    @cached_property
    def keys(self) -> Step:
        """The keys that are tried, each with its `slice` id and the `names` of its columns."""
        if self.key_columns.has_only_id_parts:
            # A compiled script cannot send profiles of the data back to DuckDB.
            profiles = load_view(
                "side_channels/regroup_assumed_profiles", key_columns=self._basket_level_columns
            )
        else:
            profiles = load_build_side("side_channels/regroup_profiles", basket_labels=self._labels)
        return load_build_side(
            "side_channels/regroup_keys.duckdb",
            key_columns=self._basket_level_columns,
            column_profiles=profiles,
        )

    @cached_property
    def failures(self) -> Step:
        """The limits that a returning secret violates, as bounds with the `key_id` of their key."""
        if self.constraint_plan.constraints.predicted:
            return self._find_predicted_failures()
        return load_build_side(
            "side_channels/regroup_failures",
            violations=self._violations,
            associations=self._associations,
            regrouping_keys=self.keys,
            group_sizes=self._group_counts.sizes,
            original_basket_count=self.constraint_plan.secrets.baskets.count,
            released_basket_count=self.released.baskets.count,
            min_evidence_count=_MIN_EVIDENCE_COUNT,
            min_z_score=_MIN_Z_SCORE,
        )

    @property
    def bounds(self) -> Step:
        """The failures in the columns of `ConstraintPlan.build_bounds`."""
        template = "select pattern, slice, measure, count, highest from $failures as failures"
        return Step("bounds", template, {"failures": self.failures})

    @property
    def _label_sql(self) -> Sql:
        return Sql(f"nullif(lower(trim({self.key_columns.text_sql})), '')")

    @cached_property
    def _basket_level_columns(self) -> Step:
        if self.key_columns.has_only_id_parts:  # These are constant within a basket.
            return self.key_columns.candidates
        return load_build_side(
            "side_channels/regroup_columns",
            cells=self.table.cells,
            candidate_columns=self.key_columns.candidates,
            label_expression=self._label_sql,
            sample_size=_SAMPLE_SIZE,
            min_agreement=MIN_AGREEMENT,
        )

    @cached_property
    def _labels(self) -> Step:
        return load_materialized(
            "side_channels/regroup_labels",
            cells=self.table.cells,
            lines=self.released.baskets.lines,
            key_columns=self._basket_level_columns,
            label_expression=self._label_sql,
        )

    @cached_property
    def _assignments(self) -> Step:
        return load_materialized(
            "side_channels/regroup_assignments",
            basket_labels=self._labels,
            regrouping_keys=self.keys,
        )

    @cached_property
    def _groups(self) -> Step:
        return load_materialized(
            "side_channels/regroup_groups",
            assignments=self._assignments,
            regrouping_keys=self.keys,
            large_group_size=_LARGE_GROUP_SIZE,
            block_count=_BLOCK_COUNT,
        )

    @cached_property
    def _group_counts(self) -> GroupSupportCounts:
        source = self.released.baskets
        regrouped = Baskets(self._regroup_lines(source.lines))
        if isinstance(source, BlockedBaskets):
            regrouped = BlockedBaskets(
                regrouped.lines, unknowns=self._regroup_lines(source.unknowns)
            )
        return GroupSupportCounts(PatternMatches(self.released.patterns, regrouped), self._groups)

    @cached_property
    def _violations(self) -> Step:
        constraint_plan, group_counts = self.constraint_plan, self._group_counts
        disclosed = create_empty_relation(pattern="bigint", highest="bigint")
        if constraint_plan.constraints.disclosure is not None:
            disclosed = constraint_plan.build_disclosure_bounds(group_counts)
        return load_build_side(
            "side_channels/regroup_violations",
            bounds=constraint_plan.build_bounds(group_counts),
            group_counts=group_counts.counts,
            disclosure_bounds=disclosed,
        )

    @cached_property
    def _associations(self) -> Step:
        return load_build_side(
            "side_channels/regroup_associations",
            violations=self._violations,
            regrouping_keys=self.keys,
            regrouped_memberships=self._groups,
            matching_lines=self._group_counts.matches.matching_lines,
            pattern_items=self._group_counts.matches.pattern_items,
            supporting_baskets=self.released.supporting_baskets,
            assignments=self._assignments,
        )

    def _regroup_lines(self, lines: Step) -> Step:
        return load_materialized(
            "side_channels/regroup_lines",
            lines=lines,
            pattern_items=self.released.pattern_items,
            assignments=self._assignments,
            regrouped_memberships=self._groups,
        )

    def _find_predicted_failures(self) -> Step:
        """Check the rules that predict a secret item in the original, as secrets of their own."""
        constraints, secrets = self.constraint_plan.constraints, self.constraint_plan.secrets
        query = RuleQuery(
            **asdict(constraints.damage_threshold),
            min_confidence=constraints.min_confidence or 0,
            max_consequent_len=1,
        )
        predicting_rules = load_build_side(
            "side_channels/predicting_rules.duckdb",
            rules=build_mining_step(secrets.baskets, query),
            pattern_items=secrets.pattern_items,
        )
        rules = RulePatterns.from_patterns(secrets.patterns.with_rows(predicting_rules))
        by_rule = replace(
            self,
            constraint_plan=ConstraintPlan(
                replace(constraints, predicted=False), PatternMatches(rules, secrets.baskets)
            ),
            released=PatternMatches(rules, self.released.baskets),
        )
        return load_build_side(
            "side_channels/predicted_failures.duckdb",
            failures=by_rule.failures,
            predicting_rules=predicting_rules,
            pattern_ids=rules.ids,
        )


def find_regrouping_problems(
    problem: HidingProblem, released: Table, columns: ColumnOptions, rewritten: Sequence[str] = ()
) -> list[Step]:
    """Return steps with a `message` for each key of `released` under which a secret returns.

    After earlier releases, check both everything ever published and the current release.
    """
    if (key_columns := select_key_columns(released, columns, rewritten)) is None:
        return []
    tables, advice = [released], ""
    if problem.groups.has_history:
        inputs = {"cells": released.cells, "is_current": Sql(released.get_column_sql(IS_CURRENT))}
        current = Step("current", "select * from $cells where $is_current", inputs)
        tables, advice = [released, replace(released, cells=current)], _LEDGER_ADVICE
    problems = []
    for table in tables:
        secrets = PatternMatches(problem.secrets.patterns, table.baskets.non_empty)
        regrouping = Regrouping(problem.constraint_plan, table, secrets, key_columns)
        failures, keys = regrouping.failures, regrouping.keys
        problems.append(
            load_view(
                "side_channels/regroup_messages",
                failures=failures,
                regrouping_keys=keys,
                advice=advice,
            )
        )
    return problems


def _select_candidates(numbered_columns: Step, columns: ColumnOptions) -> Step:
    return load_build_side(
        "side_channels/regroup_candidates.duckdb",
        numbered_columns=numbered_columns,
        excluded_names=_list_excluded_names(columns),
        id_parts=[name.lower() for name in columns.basket_columns],
    )


def _list_excluded_names(columns: ColumnOptions, rewritten: Sequence[str] = ()) -> list[str]:
    whole_id = columns.basket_columns if len(columns.basket_columns) == 1 else []
    return [name.lower() for name in [*whole_id, *columns.item_columns, UNKNOWN_COLUMN, *rewritten]]
