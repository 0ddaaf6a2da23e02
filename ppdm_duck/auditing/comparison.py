"""The comparison of a release with its original, as steps that run only if a result reads them."""

from dataclasses import asdict, dataclass
from functools import cached_property

from ppdm_duck.auditing.exposure import plan_exposure
from ppdm_duck.counting.baskets import Baskets
from ppdm_duck.counting.groups import BasketGroups, GroupSupportCounts
from ppdm_duck.counting.misreading import find_release_misreadings
from ppdm_duck.counting.options import Missing
from ppdm_duck.counting.patterns import PatternMatches, Patterns, match_secrets
from ppdm_duck.counting.tables import Table
from ppdm_duck.counting.taxonomy import add_ancestors, get_ancestry
from ppdm_duck.engine.steps import (
    Sql,
    Step,
    add_assertions,
    load_materialized,
    load_view,
    materialize_step,
    sort_rows,
    union_steps,
)
from ppdm_duck.errors import DataError, OptionError
from ppdm_duck.hiding.constraints import ConstraintPlan, bind_constraints
from ppdm_duck.hiding.options import HidingConstraints
from ppdm_duck.hiding.rules import RulePatterns
from ppdm_duck.mining.intervals import build_certain_mining_step, build_interval_mining_step
from ppdm_duck.mining.queries import ItemsetQuery, RuleQuery
from ppdm_duck.mining.steps import build_mining_step
from ppdm_duck.side_channels.regrouping import KeyColumns, Regrouping


@dataclass(frozen=True)
class SideEffects:
    """The side effects of hiding on either frequent itemsets or rules."""

    lost: Step
    ghosts: Step
    damage: Step


@dataclass(frozen=True)
class Comparison:
    """The constraints bound to an original, and the release with its groups."""

    constraint_plan: ConstraintPlan
    groups: BasketGroups
    key_columns: KeyColumns | None = None  # the columns that could regroup the release

    @property
    def constraints(self) -> HidingConstraints:
        """The limits that each secret must satisfy."""
        return self.constraint_plan.constraints

    @property
    def original_matches(self) -> PatternMatches:
        """The secrets in the original."""
        return self.constraint_plan.secrets

    @cached_property
    def released_matches(self) -> PatternMatches:
        """The secrets in the release."""
        released = self.groups.table.baskets.cast_items_like(self.original_matches.baskets)
        return PatternMatches(self.original_matches.patterns, released.non_empty)

    @cached_property
    def group_counts(self) -> GroupSupportCounts:
        """The secrets' counts in each group of the release."""
        return GroupSupportCounts(self.released_matches, self.groups.memberships)

    @cached_property
    def regrouping(self) -> Regrouping | None:
        """The checks on the regrouped release, or None if no column could regroup it."""
        if self.key_columns is None:
            return None
        return Regrouping(
            self.constraint_plan, self.groups.table, self.released_matches, self.key_columns
        )

    @cached_property
    def checks(self) -> Step:
        """Each check that determines the verdict, per secret, group and measure."""
        patterns = self.original_matches.patterns
        rows = load_view(
            "auditing/checks.duckdb",
            patterns=patterns.rows,
            pattern_ids=patterns.ids,
            bounds=self.bounds,
        )
        sort_key = "position, slice asc nulls first, measure, highest"
        return sort_rows(rows, select="* exclude (position)", by=sort_key)

    @cached_property
    def unchecked(self) -> Step:
        """The kept columns in whose groups the constraints were not checked, with the reason."""
        return sort_rows(
            self.groups.unchecked_columns, select='name as "column", reason', by="name"
        )

    @cached_property
    def secrets(self) -> Step:
        """Each secret as given, with its measures before and after, and the verdict."""
        patterns = self.original_matches.patterns
        parts = patterns.with_rows(
            load_materialized("auditing/secret_parts.duckdb", patterns=patterns.rows)
        )
        original_measures, released_measures = (
            load_view(
                "auditing/measures.duckdb",
                part_supports=PatternMatches(parts, matches.baskets).supports,
            )
            for matches in (self.original_matches, self.released_matches)
        )
        rows = load_view(
            "auditing/secrets.duckdb",
            patterns=patterns.rows,
            pattern_ids=patterns.ids,
            verdicts=self.verdicts,
            original_measures=original_measures,
            released_measures=released_measures,
            basket_count=self.released_matches.baskets.count,
        )
        return sort_rows(rows, select="* exclude (position)", by="position")

    @cached_property
    def verdicts(self) -> Step:
        """Whether each `pattern` is `hidden`, its `threshold`, its counts and its `status`."""
        return load_view(
            "auditing/verdicts",
            bounds=self.bounds,
            original_bounds=self.original_bounds,
            original_counts=self.original_matches.counts,
            released_counts=self.released_matches.counts,
        )

    @cached_property
    def hiding_failure(self) -> Step:
        """The fraction of the secrets violating a limit in the original that still violate one."""
        return load_view(
            "auditing/hiding_failure", original_bounds=self.original_bounds, bounds=self.bounds
        )

    @cached_property
    def original_bounds(self) -> Step:
        """Each secret's count in the whole original, and the highest count allowed."""
        inputs = {"memberships": self.groups.memberships}
        no_groups = Step("no_groups", "from $memberships where false", inputs)
        return self.constraint_plan.build_bounds(
            GroupSupportCounts(self.original_matches, no_groups)
        )

    @cached_property
    def dissimilarity(self) -> Step:
        """The sum of the absolute changes in item counts, as a fraction of the original total."""
        item_query = ItemsetQuery(min_count=1, max_len=1)
        original, released = (
            build_mining_step(matches.baskets, item_query)
            for matches in (self.original_matches, self.released_matches)
        )
        return load_view(
            "auditing/dissimilarity", original_item_counts=original, released_item_counts=released
        )

    @cached_property
    def weakness(self) -> Step:
        """The fraction of the newly hidden secrets whose pairs are all still frequent."""
        return load_view(
            "auditing/weakness",
            pair_supports=PatternMatches(
                self.original_matches.patterns.inner_pairs, self.released_matches.baskets
            ).supports,
            original_counts=self.original_matches.counts,
            released_counts=self.released_matches.counts,
            original_threshold=self.constraints.damage_threshold.build_threshold_step(
                self.original_matches.baskets.count
            ),
            released_threshold=self.constraints.damage_threshold.build_threshold_step(
                self.released_matches.baskets.count
            ),
        )

    @cached_property
    def exposure(self) -> Step:
        """Each secret's rank among the itemsets that a recipient can mine from the release."""
        if get_ancestry(self.original_matches.baskets) is not None:
            raise OptionError("exposure is not supported with taxonomy. Omit one of them.")
        return plan_exposure(self.released_matches, self.groups, self.constraints)

    @cached_property
    def itemsets(self) -> SideEffects:
        """The side effects on frequent itemsets."""
        return self._build_side_effects(ItemsetQuery(**asdict(self.constraints.damage_threshold)))

    @cached_property
    def rules(self) -> SideEffects:
        """The side effects on the rules that the recipient would mine."""
        return self._build_side_effects(self._build_rule_query())

    @cached_property
    def extensions(self) -> Step:
        """The rules that still hold, though each side contains that side of a secret."""
        secrets = RulePatterns.from_patterns(self.original_matches.patterns)
        mined_rules = build_certain_mining_step(
            self.released_matches.baskets, self._build_rule_query()
        )
        rules = _number_patterns(mined_rules)
        inputs: dict[str, Step] = {}
        sides = {"antecedent": secrets.antecedents, "consequent": secrets.consequents}
        for side, parts in sides.items():
            inputs |= {
                f"{side}_ids": parts.ids,
                f"{side}_matches": self._match_mined_patterns(parts, rules, side),
            }
        rows = load_view(
            "auditing/extensions.duckdb", patterns=secrets.rows, numbered_patterns=rules, **inputs
        )
        sort_key = "position, count desc, antecedent, consequent"
        return sort_rows(
            rows, select="secret, antecedent, consequent, count, support, confidence", by=sort_key
        )

    @cached_property
    def summary(self) -> Step:
        """All metrics in one row."""
        return load_view(
            "auditing/summary",
            hiding_failure=self.hiding_failure,
            damage=self.itemsets.damage,
            dissimilarity=self.dissimilarity,
            weakness=self.weakness,
        )

    @cached_property
    def bounds(self) -> Step:
        """The count and the highest count allowed, per secret and group or failed regrouping."""
        problems = find_release_misreadings(self.original_matches, self.released_matches)
        bounds = self.constraint_plan.build_bounds(self.group_counts)
        if self.regrouping is not None:
            bounds = union_steps(bounds, self.regrouping.bounds)
        return add_assertions(materialize_step(bounds), DataError, *problems)

    def _build_rule_query(self) -> RuleQuery:
        constraints = self.constraints
        if constraints.min_confidence is None:
            raise OptionError(
                "Counting lost, ghost or extending rules requires min_confidence; got None. "
                "Pass it to hide or audit."
            )
        return RuleQuery(
            **asdict(constraints.damage_threshold), min_confidence=constraints.min_confidence
        )

    def _build_side_effects(self, query: ItemsetQuery) -> SideEffects:
        original = _number_patterns(build_mining_step(self.original_matches.baskets, query))
        released_baskets = self.released_matches.baskets
        certain = possible = materialize_step(build_certain_mining_step(released_baskets, query))
        ghost_count_column = "count"
        # A pattern that is no longer certain is lost, and one that has become possible is a ghost.
        if released_baskets.has_unknowns:
            possible = materialize_step(build_interval_mining_step(released_baskets, query))
            ghost_count_column = "count_high"
        non_sensitive = load_view(
            "auditing/non_sensitive_patterns.duckdb",
            numbered_patterns=original,
            sensitive_matches=self._match_mined_patterns(
                self.original_matches.patterns, original, " || ".join(query.itemset_columns)
            ),
        )
        item_columns = ", ".join(query.itemset_columns)
        lost = _subtract_patterns(non_sensitive, certain, item_columns)
        ghosts = _subtract_patterns(possible, original, item_columns)
        damage = load_view(
            "auditing/damage",
            original_patterns=original,
            non_sensitive_patterns=non_sensitive,
            released_patterns=possible,
            lost_patterns=lost,
            ghost_patterns=ghosts,
        )
        return SideEffects(
            sort_rows(lost, by=f"count desc, {item_columns}"),
            sort_rows(ghosts, by=f"{ghost_count_column} desc, {item_columns}"),
            damage,
        )

    def _match_mined_patterns(
        self, patterns: Patterns, numbered_patterns: Step, items_expression: str
    ) -> Step:
        """Return the number, as `basket`, of each mined pattern that contains each `pattern`.

        Under a taxonomy, an item also implies its ancestors.
        """
        lines = load_view(
            "auditing/pattern_lines.duckdb",
            numbered_patterns=numbered_patterns,
            items_expression=Sql(items_expression),
        )
        baskets = add_ancestors(Baskets(lines), get_ancestry(self.original_matches.baskets))
        return PatternMatches(patterns, baskets).supporting_baskets


def build_comparison(
    original: Table,
    released: BasketGroups,
    secrets: Step,
    constraints: HidingConstraints,
    missing: Missing,
    key_columns: KeyColumns | None = None,
) -> Comparison:
    """Plan the comparison of a release, which any tool may have produced, with its original."""
    matches = match_secrets(original.baskets, secrets, missing)
    return Comparison(bind_constraints(constraints, matches), released, key_columns)


def _number_patterns(mined_patterns: Step) -> Step:
    return load_materialized("auditing/numbered_patterns.duckdb", mined_patterns=mined_patterns)


def _subtract_patterns(mined_patterns: Step, excluded_patterns: Step, join_columns: str) -> Step:
    return load_materialized(
        "auditing/pattern_difference.duckdb",
        mined_patterns=mined_patterns,
        excluded_patterns=excluded_patterns,
        join_columns=Sql(join_columns),
    )
