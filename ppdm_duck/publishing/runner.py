"""The runner: every interface and backend hides secrets through `build_release_plan`."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import polars as pl

from ppdm_duck.auditing.comparison import Comparison
from ppdm_duck.backends.base import (
    Backend,
    InputTable,
    PatternLookup,
    PublishedTable,
    ReleasePlan,
)
from ppdm_duck.backends.duckdb import DuckDbBackend
from ppdm_duck.backends.frame_table import FrameTable, History
from ppdm_duck.counting.groups import BasketGroups
from ppdm_duck.counting.misreading import find_split_baskets
from ppdm_duck.counting.options import GroupingOptions
from ppdm_duck.counting.patterns import match_secrets
from ppdm_duck.counting.tables import Table
from ppdm_duck.engine.steps import Sql, Step, create_frame_step, load_view, sort_rows
from ppdm_duck.errors import BudgetError, DataError, PpdmError, RecountError
from ppdm_duck.hiding.constraints import bind_constraints
from ppdm_duck.hiding.options import Budget
from ppdm_duck.hiding.pipeline import Pipeline
from ppdm_duck.hiding.problem import HidingProblem
from ppdm_duck.io.patterns import PATTERN_COLUMNS, read_protected_itemsets
from ppdm_duck.io.source import Source
from ppdm_duck.publishing.options import HideOptions
from ppdm_duck.side_channels.proxy_columns import find_proxy_problems
from ppdm_duck.side_channels.regrouping import find_regrouping_problems


class RunResult(NamedTuple):
    """A verified release, with the values that its audit and its ledger need."""

    original: InputTable
    published: PublishedTable
    secrets: pl.DataFrame  # with the pairs that `block_inference` added
    seed: str
    # Each secret's range of typical lifts, by its `key` in `Patterns.ids`.
    typical_bands: dict[str, list[float]]
    lower_bound: int | None  # on the number of lost itemsets, if the method proves one


def build_release_plan(table: InputTable, secrets: Step, options: HideOptions) -> ReleasePlan:
    """Return the steps that hide `secrets` in `table`, with every check. Nothing is run."""
    pipeline = Pipeline(_build_problem(table, secrets, options))
    sanitized = table.apply_edits(pipeline, options.rewrites)
    problem, sanitized_table, columns = pipeline.problem, sanitized.table, options.columns
    proxy_problems = find_proxy_problems(
        table.table,
        sanitized_table,
        columns,
        problem.secrets,
        pipeline.build_verification_bounds,
        sanitized.sample,
    )
    regrouping_problems = find_regrouping_problems(
        problem, sanitized_table, columns, options.rewritten_columns
    )
    checks: list[tuple[type[PpdmError], Step]] = [
        (DataError, find_split_baskets(problem.secrets)),
        (RecountError, pipeline.find_violations(sanitized_table.baskets)),
        *((RecountError, problems) for problems in proxy_problems),
        *((DataError, problems) for problems in regrouping_problems),
        *(
            (BudgetError, problems)
            for problems in _find_budget_violations(options.budget, pipeline, sanitized_table)
        ),
        *((DataError, problems) for problems in sanitized.column_problems),
    ]
    return ReleasePlan(table, pipeline, sanitized, checks)


def run_release(
    backend: Backend, secrets: pl.DataFrame, options: HideOptions, into: str | None = None
) -> RunResult:
    """Hide `secrets` in the backend's table, and publish the release if it passes every check."""
    with backend.create_session("Hiding") as session:
        table = backend.open_table(
            session, options.columns_to_read, _build_pattern_lookup(secrets, options)
        )
        return _run_plan(backend, session, table, secrets, options, into)


def run_release_on_source(
    source: Source, secrets: pl.DataFrame, options: HideOptions, history: History | None = None
) -> RunResult:
    """Hide `secrets` in an open local `source`. The limits also cover the baskets in `history`."""
    backend = DuckDbBackend(source.rows)
    with backend.create_session("Hiding") as session:
        return _run_plan(backend, session, FrameTable(source, history), secrets, options, None)


def _run_plan(
    backend: Backend,
    session: Any,
    table: InputTable,
    secrets: pl.DataFrame,
    options: HideOptions,
    into: str | None,
) -> RunResult:
    plan = build_release_plan(table, create_frame_step(secrets), options)
    published = backend.publish_table(session, plan, _build_pattern_lookup(secrets, options), into)
    problem, lower_bound = plan.pipeline.problem, plan.pipeline.lower_bound
    all_secrets = sort_rows(
        problem.secrets.patterns.rows, select=", ".join(PATTERN_COLUMNS), by="position"
    )
    return RunResult(
        table,
        published,
        session.fetch_frame(all_secrets),
        session.fetch_frame(problem.seed).item(),
        _fetch_typical_bands(session, problem),
        None if lower_bound is None else session.fetch_frame(lower_bound).item(),
    )


def _build_problem(table: InputTable, secrets: Step, options: HideOptions) -> HidingProblem:
    constraints = options.constraints
    matches = match_secrets(table.table.baskets, secrets, options.method_options.missing)
    groups = BasketGroups(
        table.table,
        options.grouping,
        kept_columns=options.columns.attribute_columns if constraints.disclosure is None else [],
        has_threshold=constraints.has_threshold,
        has_history=table.has_history,
    )
    return HidingProblem(bind_constraints(constraints, matches), groups, options.method_options)


def _find_budget_violations(
    budget: Budget, pipeline: Pipeline, sanitized_table: Table
) -> Iterator[Step]:
    """Yield a step for each limit of `budget` that is set, with a `message` if it is exceeded."""
    comparison = Comparison(
        pipeline.problem.constraint_plan, BasketGroups(sanitized_table, GroupingOptions())
    )
    budget_metrics = {
        "max_deletions": (pipeline.edits, "count(*)", "deletions"),
        "max_cost": (pipeline.edits, "round(sum(cost), 6)", "in cost"),
        "max_lost": (comparison.itemsets.lost, "count(*)", "frequent itemsets"),
    }
    for option, (rows, aggregate, unit) in budget_metrics.items():
        if (limit := getattr(budget, option)) is not None:
            yield load_view(
                "publishing/budget_violation",
                rows=rows,
                aggregate=Sql(aggregate),
                unit=unit,
                option=option,
                budget=limit,
            )


def _build_pattern_lookup(secrets: pl.DataFrame, options: HideOptions) -> PatternLookup:
    return PatternLookup([secrets, read_protected_itemsets(options.method_options.protect)])


def _fetch_typical_bands(session: Any, problem: HidingProblem) -> dict[str, list[float]]:
    """Return each secret's lower and upper typical lift by its key, if `max_lift="typical"`."""
    limits = problem.constraint_plan.ratio_limits
    if limits is None or limits.max_lift != "typical":
        return {}
    bands = session.fetch_frame(limits.typical_bands).drop_nulls()[
        "key", "lower_lift", "upper_lift"
    ]
    return {key: band for key, *band in bands.rows()}
