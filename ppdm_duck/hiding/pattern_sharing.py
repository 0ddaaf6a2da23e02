"""Share mined patterns instead of data: the Downright Sanitizing Algorithm (DSA).

Oliveira, Zaïane and Saygin, "Secure association rule sharing", 2004. The paper marks a random pair.
This marks the pair that loses the fewest non-sensitive patterns, and breaks only ties at random.
Each mined pattern is treated as a basket, so that the usual matching finds the secrets in it.
"""

from dataclasses import dataclass

from ppdm_duck.counting.baskets import Baskets
from ppdm_duck.counting.options import Missing
from ppdm_duck.counting.patterns import PatternMatches, Patterns, match_patterns
from ppdm_duck.engine.steps import Step, add_assertions, load_materialized, load_view, sort_rows
from ppdm_duck.errors import DataError, RecountError


@dataclass(frozen=True)
class PatternSharingPlan:
    """The results of DSA, as steps. `positions` are the input row numbers of `patterns`, from 1."""

    patterns: Step
    positions: Step
    blocked: Step
    summary: Step


def build_pattern_sharing_plan(
    table: Step, secrets: Step, seed: int | str | None, missing: Missing
) -> PatternSharingPlan:
    """Remove from `table` each pattern that contains a secret or a longer secret's marked pair."""
    numbered_rows = load_materialized("hiding/pattern_sharing/add_positions.duckdb", table=table)
    matches = match_patterns(_convert_to_baskets(numbered_rows), secrets, missing)
    blocked = _select_blocked_itemsets(matches, "" if seed is None else str(seed))
    blocked_matches = PatternMatches(matches.patterns.with_rows(blocked), matches.baskets)
    remaining_rows = load_materialized(
        "hiding/pattern_sharing/remaining_rows",
        numbered_rows=numbered_rows,
        supporting_baskets=blocked_matches.supporting_baskets,
    )
    recovery = _compute_recovery_factor(matches.patterns, _convert_to_baskets(remaining_rows))
    problems = load_view("hiding/checks/recoverable_secrets", recovery=recovery)
    verified_rows = add_assertions(remaining_rows, RecountError, problems)
    return PatternSharingPlan(
        patterns=sort_rows(verified_rows, select="* exclude (ppdm_position)", by="ppdm_position"),
        positions=sort_rows(verified_rows, select="ppdm_position", by="ppdm_position"),
        blocked=sort_rows(blocked, select="itemset", by="position"),
        summary=load_view(
            "hiding/pattern_sharing/summary",
            numbered_rows=numbered_rows,
            supporting_baskets=matches.supporting_baskets,
            remaining_rows=verified_rows,
            recovery=recovery,
        ),
    )


def _convert_to_baskets(numbered_rows: Step) -> Baskets:
    """Return a basket of each pattern's items. A rule's counts are only of subsets of these."""
    patterns = load_view(
        "hiding/pattern_sharing/mined_patterns.duckdb", numbered_rows=numbered_rows
    )
    malformed = load_view("counting/checks/malformed_patterns.duckdb", patterns=patterns)
    return Baskets(
        load_view(
            "hiding/pattern_sharing/pattern_lines.duckdb",
            patterns=add_assertions(patterns, DataError, malformed),
        )
    )


def _select_blocked_itemsets(matches: PatternMatches, seed: str) -> Step:
    """Return an `itemset` of one or two items inside each secret."""
    secrets, pairs = matches.patterns, matches.patterns.inner_pairs
    minimal_secrets = load_materialized(
        "hiding/constraints/minimal_secrets", distinct_items=secrets.distinct_items
    )
    candidate_pairs = load_materialized(
        "hiding/pattern_sharing/candidate_pairs.duckdb",
        inner_pairs=pairs.rows,
        pair_ids=pairs.ids,
        pair_supporting_baskets=PatternMatches(pairs, matches.baskets).supporting_baskets,
        supporting_baskets=matches.supporting_baskets,
        minimal_secrets=minimal_secrets,
        seed=seed,
    )
    return load_materialized(
        "hiding/pattern_sharing/blocked_itemsets.duckdb",
        blocked_pairs=load_view(
            "hiding/pattern_sharing/mark_pairs.duckdb", candidate_pairs=candidate_pairs
        ),
        patterns=secrets.rows,
        pattern_ids=secrets.ids,
        inner_pairs=pairs.rows,
        minimal_secrets=minimal_secrets,
    )


def _compute_recovery_factor(secrets: Patterns, shared_patterns: Baskets) -> Step:
    """Count from the secrets themselves, so that the check is independent of what was blocked."""
    return load_materialized(
        "hiding/pattern_sharing/recovery_factor",
        counts=PatternMatches(secrets, shared_patterns).counts,
        pair_supports=PatternMatches(secrets.inner_pairs, shared_patterns).supports,
    )
