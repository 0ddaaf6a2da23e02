"""The parameters of each macro, and the function that builds its plan."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from operator import attrgetter
from typing import Any

from ppdm_duck.auditing.comparison import build_comparison
from ppdm_duck.auditing.options import AuditOptions
from ppdm_duck.auditing.recipient import mine_searches
from ppdm_duck.backends.query_table import QueryTable
from ppdm_duck.counting.blocked import count_uncertain_baskets
from ppdm_duck.counting.groups import BasketGroups
from ppdm_duck.counting.options import Missing
from ppdm_duck.counting.packing import pack_baskets
from ppdm_duck.counting.patterns import build_inverted_file, build_support_table
from ppdm_duck.counting.tables import (
    Table,
    read_table,
    restore_layout,
    restore_row_order,
)
from ppdm_duck.engine.steps import Step, quote_identifier, quote_literal, sort_rows
from ppdm_duck.hiding.edit_types import build_victim_edits, delete_victims
from ppdm_duck.hiding.methods import METHOD_UDFS as HIDING_KERNELS
from ppdm_duck.hiding.pattern_sharing import build_pattern_sharing_plan
from ppdm_duck.io.columns import ColumnOptions, ensure_list
from ppdm_duck.mining.evaluation import build_evaluation_step, evaluate_rules
from ppdm_duck.mining.groups import get_query_columns, group_baskets
from ppdm_duck.mining.intervals import build_interval_mining_step, build_support_intervals
from ppdm_duck.mining.queries import (
    EvaluationOptions,
    ItemsetQuery,
    RecommendationOptions,
    RuleQuery,
)
from ppdm_duck.mining.recommendation import build_recommendation_step, recommend_items
from ppdm_duck.mining.shortest import mine_shortest_generalized_itemsets, mine_shortest_itemsets
from ppdm_duck.mining.steps import MINING_UDFS as MINING_KERNELS
from ppdm_duck.mining.steps import build_mining_step
from ppdm_duck.options import get_options
from ppdm_duck.publishing.options import HideOptions
from ppdm_duck.publishing.runner import build_release_plan
from ppdm_duck.randomize import steps as randomize_steps
from ppdm_duck.randomize.options import EstimateQuery
from ppdm_duck.randomize.response import RandomizedResponse
from ppdm_duck.reconstruction.options import ReconstructionOptions
from ppdm_duck.reconstruction.steps import build_reconstruction_plan, reconstruct_baskets_udf
from ppdm_duck.sequences.options import EventColumns, PatternQuery
from ppdm_duck.sequences.steps import build_mining_plan, mine_sequences_udf
from ppdm_duck.side_channels.inspection import inspect_kept_columns
from ppdm_duck.side_channels.regrouping import read_with_key_columns, select_key_columns
from ppdm_duck.surfaces.macros.tables import read_as_blocked_table
from ppdm_duck.validation import check_choice

# The settings of the caller's connection that each macro passes to `ppdm_plan`.
_FORWARDED_SETTINGS = ("integer_division", "enable_external_access")


@dataclass(frozen=True)
class Macro:
    """The declaration of a table macro.

    Attributes:
        build_plan: Takes a step per table parameter, an instance of each options class, and the
            extra parameters by keyword.
        table_parameters: The positional parameters, each of which names a table or file.
        options_classes: The classes whose declared options become named parameters.
        extra_defaults: The other named parameters, with their default values.
        accepts_keep: Whether the column option `keep` is a parameter.
    """

    build_plan: Callable[..., Step]
    table_parameters: list[str]
    options_classes: list[Any]
    extra_defaults: dict[str, str | bool | None] = field(default_factory=dict)
    accepts_keep: bool = False

    def build_create_statement(self, name: str) -> str:
        """Return the statement that creates the temporary macro `ppdm_<name>`."""
        options: dict[str, Any] = {
            name: [] if option.default == () else option.default
            for options_class in self.options_classes
            for name, option in get_options(options_class).items()
        } | self.extra_defaults
        if not self.accepts_keep:
            options.pop("keep", None)
        option_parameters = (
            f"{quote_identifier(option)} := {quote_literal(value)}"
            for option, value in options.items()
        )
        arguments = [
            f"{quote_literal(key)}: {quote_identifier(key)}"
            for key in [*self.table_parameters, *options]
        ]
        arguments += [
            f"{quote_literal(name)}: current_setting({quote_literal(name)})"
            for name in _FORWARDED_SETTINGS
        ]
        parameters = ", ".join([*self.table_parameters, *option_parameters])
        return (
            f"create or replace temp macro ppdm_{name}({parameters}) as table "
            f"from query(ppdm_plan({quote_literal(name)}, to_json({{{', '.join(arguments)}}})))"
        )


def _plan_mining(data: Step, columns: ColumnOptions, query: ItemsetQuery, intervals: bool) -> Step:
    if intervals:
        return build_interval_mining_step(read_as_blocked_table(data, columns).baskets, query)
    table = read_table(data, get_query_columns(columns, query))
    return build_mining_step(group_baskets(table, ensure_list(query.by)), query)


def _plan_support(data: Step, patterns: Step, columns: ColumnOptions, intervals: bool) -> Step:
    if intervals:
        return build_support_intervals(read_as_blocked_table(data, columns).baskets, patterns)
    return build_support_table(read_table(data, columns).baskets, patterns)


def _plan_inverted_file(
    data: Step, secrets: Step, columns: ColumnOptions, missing: Missing
) -> Step:
    return build_inverted_file(read_table(data, columns).baskets, secrets, missing)


def _plan_drop(data: Step, edits: Step, columns: ColumnOptions) -> Step:
    table = read_table(data, columns)
    cells = delete_victims(table, build_victim_edits(table.baskets, edits))
    return restore_row_order(restore_layout(cells, columns), columns)


# The attribute of the comparison for each value of `result` in `ppdm_audit`.
_AUDIT_RESULTS = {
    "secrets": "secrets",
    "checks": "checks",
    "unchecked": "unchecked",
    "summary": "summary",
    "exposure": "exposure",
    "lost": "itemsets.lost",
    "ghosts": "itemsets.ghosts",
    "lost_rules": "rules.lost",
    "ghost_rules": "rules.ghosts",
    "extensions": "extensions",
}


def _plan_hide(data: Step, secrets: Step, options: HideOptions, result: str) -> Step:
    check_choice("result", result, ["data", "edits"])
    table = QueryTable(data, options.columns_to_read)
    plan = build_release_plan(table, secrets, options)
    if result == "edits":
        return sort_rows(plan.add_checks(plan.pipeline.edits), by="basket, item")
    return restore_row_order(plan.add_checks(plan.sanitized.rows), table.columns)


def _plan_hide_patterns(
    patterns: Step, secrets: Step, seed: int | str | None, missing: Missing, result: str
) -> Step:
    check_choice("result", result, ["patterns", "summary", "blocked"])
    step: Step = getattr(build_pattern_sharing_plan(patterns, secrets, seed, missing), result)
    return step


def _plan_audit(
    data: Step, released: Step, secrets: Step, options: AuditOptions, result: str
) -> Step:
    check_choice("result", result, _AUDIT_RESULTS)
    columns, constraints, grouping = options.columns, options.constraints, options.grouping
    original = read_table(data, columns if columns.is_wide else replace(columns, keep=()))
    columns = replace(columns, private=grouping.column_names)
    if constraints.hidden_by == "interval":
        table: Table = read_as_blocked_table(released, columns)
        key_columns = select_key_columns(table, columns)
    else:
        table, key_columns = read_with_key_columns(released, columns)
    groups = BasketGroups(table, grouping, columns.attribute_columns, constraints.has_threshold)
    step: Step = attrgetter(_AUDIT_RESULTS[result])(
        build_comparison(
            original, groups, secrets, constraints, options.matching.missing, key_columns
        )
    )
    return step


def _plan_evaluate(
    rules: Step, data: Step, columns: ColumnOptions, evaluation: EvaluationOptions
) -> Step:
    return build_evaluation_step(read_table(data, columns).baskets, rules, evaluation)


def _plan_recommend(
    data: Step, rules: Step, columns: ColumnOptions, recommendation: RecommendationOptions
) -> Step:
    return build_recommendation_step(read_table(data, columns).baskets, rules, recommendation)


def _plan_randomize(
    data: Step,
    items: Step,
    columns: ColumnOptions,
    response: RandomizedResponse,
    unlisted: str,
    seed: int | str | None,
) -> Step:
    public_items = read_table(
        items, ColumnOptions(basket=None, item=randomize_steps.get_public_item_column(columns))
    ).baskets
    original_baskets = read_table(data, randomize_steps.reject_derived_items(columns)).baskets
    return randomize_steps.build_randomization_plan(
        original_baskets, public_items, response, seed, unlisted
    )


def _plan_randomized_itemsets(
    data: Step, columns: ColumnOptions, response: RandomizedResponse, query: EstimateQuery
) -> Step:
    return randomize_steps.build_estimation_plan(
        read_table(data, randomize_steps.reject_derived_items(columns)).baskets, response, query
    )


# The Python functions that the macros' plans call.
UDFS = [
    pack_baskets,
    count_uncertain_baskets,
    *MINING_KERNELS.values(),
    inspect_kept_columns,
    mine_searches,
    mine_shortest_itemsets,
    mine_shortest_generalized_itemsets,
    *HIDING_KERNELS,
    evaluate_rules,
    recommend_items,
    mine_sequences_udf,
    randomize_steps.randomize_baskets_udf,
    randomize_steps.estimate_itemsets_udf,
    reconstruct_baskets_udf,
]
MACROS = {
    "itemsets": Macro(_plan_mining, ["data"], [ColumnOptions, ItemsetQuery], {"intervals": False}),
    "rules": Macro(_plan_mining, ["data"], [ColumnOptions, RuleQuery], {"intervals": False}),
    "support": Macro(_plan_support, ["data", "patterns"], [ColumnOptions], {"intervals": False}),
    "inverted_file": Macro(
        _plan_inverted_file, ["data", "secrets"], [ColumnOptions], {"missing": "error"}
    ),
    "drop": Macro(_plan_drop, ["data", "edits"], [ColumnOptions], accepts_keep=True),
    "hide": Macro(
        _plan_hide, ["data", "secrets"], [HideOptions], {"result": "data"}, accepts_keep=True
    ),
    "hide_patterns": Macro(
        _plan_hide_patterns,
        ["patterns", "secrets"],
        [],
        {"seed": None, "missing": "error", "result": "patterns"},
    ),
    "audit": Macro(
        _plan_audit,
        ["data", "released", "secrets"],
        [AuditOptions],
        {"result": "secrets"},
        accepts_keep=True,
    ),
    "evaluate": Macro(_plan_evaluate, ["rules", "data"], [ColumnOptions, EvaluationOptions]),
    "recommend": Macro(_plan_recommend, ["data", "rules"], [ColumnOptions, RecommendationOptions]),
    "sequences": Macro(build_mining_plan, ["data"], [EventColumns, PatternQuery]),
    "randomize": Macro(
        _plan_randomize,
        ["data", "items"],
        [ColumnOptions, RandomizedResponse],
        {"unlisted": "error", "seed": None},
    ),
    "randomized_itemsets": Macro(
        _plan_randomized_itemsets, ["data"], [ColumnOptions, RandomizedResponse, EstimateQuery]
    ),
    "reconstruct": Macro(build_reconstruction_plan, ["itemsets"], [ReconstructionOptions]),
}
