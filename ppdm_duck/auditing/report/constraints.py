"""The ratio limits, groupings and regrouping keys behind a verdict, as a report states them."""

from dataclasses import dataclass
from math import prod
from typing import Any, NamedTuple

from ppdm_duck.auditing.audit import Audit
from ppdm_duck.counting.patterns import PatternMatches
from ppdm_duck.engine.steps import Step
from ppdm_duck.io.columns import ensure_list, match_column_names

# One row per secret, in order. Secrets with the same items share their limits.
_RATIO_LIMITS = """
with pattern_limits as (
    select pattern, list(
        {'id': limit_id, 'measure': measure, 'ratio': ratio, 'factors': factors::varchar[][]}
        order by limit_id asc
    ) as limits
    from $ratios
    group by pattern
)
select coalesce(limits, [])
from $pattern_ids left join pattern_limits using (pattern)
order by position asc
"""
_FACTOR_SUPPORTS = (
    "select limit_id, list(support order by position asc) from $supports group by limit_id"
)


@dataclass(frozen=True)
class RatioLimit:
    """A secret's support is at most `ratio` times the product of its `factors`' supports.

    `before` and `after` are the actual ratios. The field names are keys of the JSON report.
    """

    measure: str
    ratio: float
    factors: list[list[str]]
    before: float | None
    after: float | None


class Grouping(NamedTuple):
    """Columns that group the baskets. In their groups, counts under `least_count` are exempt.

    The field names are keys of the JSON report.
    """

    columns: tuple[str, ...]
    least_count: int
    is_released: bool


class RegroupingKey(NamedTuple):
    """Columns that the audit took as the basket id, and the `slice` name of their failures."""

    slice: str
    columns: list[str]
    drops_nulls: bool


def list_ratio_limits(audit: Audit[Any]) -> list[list[RatioLimit]]:
    """Return each secret's ratio limits, with the lift or confidence that each one bounds."""
    comparison = audit._comparison
    if (ratio_limits := comparison.constraint_plan.ratio_limits) is None:
        return [[] for _ in range(audit._verdicts.height)]
    inputs = {
        "ratios": ratio_limits.ratios,
        "pattern_ids": comparison.original_matches.patterns.ids,
    }
    support_steps = (
        PatternMatches(ratio_limits.factors, matches.baskets).supports
        for matches in (comparison.original_matches, comparison.released_matches)
    )
    limit_frame, *support_frames = audit._fetch_frames(
        Step("ratio_limits", _RATIO_LIMITS, inputs),
        *(Step("factors", _FACTOR_SUPPORTS, {"supports": step}) for step in support_steps),
    )
    supports_before, supports_after = (dict(frame.rows()) for frame in support_frames)
    return [
        [
            RatioLimit(
                limit["measure"],
                limit["ratio"],
                limit["factors"],
                _compute_ratio(secret["support_before"], supports_before[limit["id"]]),
                _compute_ratio(secret["support_after"], supports_after[limit["id"]]),
            )
            for limit in limits
        ]
        for secret, (limits,) in zip(audit._verdicts.to_dicts(), limit_frame.rows(), strict=True)
    ]


def list_groupings(audit: Audit[Any]) -> list[Grouping]:
    """Return the groupings behind the verdict, as `BasketGroups.memberships` forms them."""
    constraints, options, columns = audit._constraints, audit._grouping, audit._sources[1].columns
    if not (constraints.has_threshold or constraints.has_ratio_limits):
        return []
    by, period = ensure_list(options.by), ensure_list(options.period)
    implicit_columns = [
        name
        for name in columns.attribute_columns
        if not match_column_names(name, options.column_names) and name not in audit.unchecked
    ]
    without_period = [*((name,) for name in [*implicit_columns, *by]), *([tuple(by)] if by else [])]
    min_counts = dict.fromkeys(without_period, int(options.min_group_count))
    if period:
        min_counts |= {
            (*period, *names): 1 if constraints.has_threshold else int(options.min_group_count)
            for names in [(), *without_period]
        }
    return [
        Grouping(
            names,
            min_count,
            not any(match_column_names(name, columns.withheld_columns) for name in names),
        )
        for names, min_count in min_counts.items()
    ]


def list_failed_regroupings(audit: Audit[Any]) -> list[RegroupingKey]:
    """Return the keys under which a secret returns."""
    if audit.passed or (regrouping := audit._comparison.regrouping) is None:
        return []
    failures, keys = audit._fetch_frames(regrouping.failures, regrouping.keys)
    failed = failures.join(keys, left_on="key_id", right_on="slice").unique("slice").sort("slice")
    return [RegroupingKey(*row) for row in failed["slice", "names", "drops_nulls"].rows()]


def _compute_ratio(support: float, factor_supports: list[float]) -> float | None:
    return support / prod(factor_supports) if all(factor_supports) else None
