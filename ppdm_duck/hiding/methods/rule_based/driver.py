"""Declare rule-based methods, call them from SQL, and select the baskets that they edit."""

from dataclasses import dataclass
from fractions import Fraction
from math import ceil

import numpy as np
import polars as pl

from ppdm_duck.engine.steps import Step, load_materialized, load_view
from ppdm_duck.engine.udfs import declare_table_udf
from ppdm_duck.errors import RecountError
from ppdm_duck.hiding.edit_types import DELETE, EditType
from ppdm_duck.hiding.encoding import build_canonical_codes, encode_lines
from ppdm_duck.hiding.methods.method import Method
from ppdm_duck.hiding.methods.rule_based.state import (
    HidingState,
    RuleHider,
    RuleTarget,
    hide_predictions,
    hide_rules,
)
from ppdm_duck.hiding.methods.rule_based.tid_lists import IntArray, TidLists, select_smallest
from ppdm_duck.hiding.problem import HidingProblem
from ppdm_duck.hiding.rules import RulePatterns, SecretForm, require_no_groups
from ppdm_duck.kernels.list_columns import to_ragged_array
from ppdm_duck.validation import to_fraction


@dataclass(frozen=True, kw_only=True)
class RuleBasedMethod(Method):
    """A method that calls `hide_rule` on one rule after another."""

    hide_rule: RuleHider


# SQL can pass only a method's name to the UDF.
_METHODS_BY_NAME: dict[str, RuleBasedMethod] = {}


def register_methods(**methods: RuleBasedMethod) -> dict[str, Method]:
    """Make `methods` available to the UDF by name, and return them."""
    _METHODS_BY_NAME.update(methods)
    return dict(methods)


def declare_method(
    hide_rule: RuleHider,
    family: str,
    citation: str,
    edit_type: EditType = DELETE,
    *,
    secret_form: SecretForm | None = "rule",
    always_hides: bool = True,
) -> RuleBasedMethod:
    """Declare a rule-based method. With `secret_form=None`, it hides secrets as itemsets."""
    return RuleBasedMethod(
        _propose_edits,
        family,
        citation,
        edit_type=edit_type,
        hidden_by="interval" if edit_type.has_unknowns else "confidence",
        udfs=[compute_edits],
        always_hides=always_hides,
        hide_rule=hide_rule,
        secret_form=secret_form,
        supports_groups=False,
    )


def select_shortest_supporting(
    table: TidLists, target: RuleTarget, victim: int | None = None
) -> IntArray:
    """Select as many of a rule's shortest supporting baskets as must lose an item."""
    baskets = table.find_supporting(target.items)
    return select_smallest(baskets, target.count_deletions(table, victim), table.lengths[baskets])


def find_non_supporting(state: HidingState, target: RuleTarget) -> tuple[IntArray, IntArray]:
    """Return the baskets that support neither side, and how many antecedent items each lacks.

    Each call shuffles them, since adding every rule's items to the same baskets creates ghosts.
    """
    table, antecedent, consequent = state.table, target.antecedent, target.consequent
    missing_counts = len(antecedent) - table.count_items(antecedent, with_unknowns=True)
    lacks_consequent = table.count_items(consequent, with_unknowns=True) < len(consequent)
    baskets = state.rng.permutation(table.all_baskets[(missing_counts > 0) & lacks_consequent])
    return baskets, missing_counts[baskets]


def _propose_edits(problem: HidingProblem) -> Step:
    secrets, rules = problem.secrets, RulePatterns.from_patterns(problem.secrets.patterns)
    canonical_codes = build_canonical_codes(secrets)
    encoded_secrets = load_view(
        "hiding/rules/encoded_secrets.duckdb",
        **rules.item_inputs,
        canonical_codes=canonical_codes,
        pattern_ids=rules.ids,
        random_draws=problem.random_draws,
    )
    if secret_form := _METHODS_BY_NAME[problem.options.method].secret_form:
        encoded_secrets = rules.require_form(encoded_secrets, secret_form)
    return load_materialized(
        "hiding/rules/edited_cells.duckdb",
        compute_edits=compute_edits,
        encoded_secrets=require_no_groups(encoded_secrets, problem.group_counts),
        indexed_baskets=load_materialized(
            "hiding/rules/indexed_baskets.duckdb",
            encoded_lines=encode_lines(secrets.baskets.lines, secrets, canonical_codes),
            seed_row=problem.seed,
        ),
        item_variants=secrets.item_variants,
        threshold=problem.constraint_plan.damage_threshold,
        seed_row=problem.seed,
        method=problem.options.method,
        min_confidence=str(to_fraction(problem.constraint_plan.constraints.min_confidence or 0)),
        margin=str(to_fraction(problem.options.margin)),
    )


@declare_table_udf(
    "ppdm_kernel_rule_based",
    [
        "struct(basket_index integer, codes integer[])[]",
        "struct(pattern bigint, itemset integer[], antecedent integer[], draw varchar)[]",
        "bigint",
        *["varchar"] * 4,
    ],
    "basket_index integer, code integer, was_present boolean",
)
def compute_edits(
    baskets: pl.Series,
    secrets: pl.Series,
    min_count: int,
    seed: str,
    method_name: str,
    min_confidence: str,
    margin: str,
) -> pl.DataFrame:
    """Run a method, and return the `basket_index` and item `code` of each cell that it edits."""
    method, confidence, targets = _METHODS_BY_NAME[method_name], Fraction(min_confidence), []
    for _, itemset, antecedent, draw in secrets.struct.unnest().sort("pattern").rows():
        scale = 1 - Fraction(margin) * (1 + Fraction(draw))
        consequent = tuple(item for item in itemset if item not in antecedent)
        target_confidence = scale * confidence if method.secret_form else Fraction(0)
        targets.append(
            RuleTarget(tuple(antecedent), consequent, ceil(scale * min_count), target_confidence)
        )
    edits = [_create_edit_rows(0, [], was_present=True)]  # Sets the schema if nothing is edited.
    if targets:
        table = TidLists(to_ragged_array(baskets.struct.unnest().sort("basket_index")["codes"]))
        if method.secret_form is None:
            targets.sort(
                key=lambda target: (-len(target.items), -len(table.find_supporting(target.items)))
            )
        rng = np.random.default_rng(int(seed, 16))
        hide_all = hide_predictions if method.secret_form == "item" else hide_rules
        hide_all(HidingState(table, targets, min_count, confidence, rng), method.hide_rule)
        for item, present, absent in table.iter_edits():
            if method.edit_type.has_unknowns and (len(present) == 0) != (len(absent) == 0):
                raise RecountError(
                    f"With method={method_name!r}, an item's unknowns would all have the same true "
                    "value, so nothing was released. Use a method that deletes."
                )
            edits.append(_create_edit_rows(item, present, was_present=True))
            edits.append(_create_edit_rows(item, absent, was_present=False))
    return pl.concat(edits)


def _create_edit_rows(
    item: int, baskets: IntArray | list[int], *, was_present: bool
) -> pl.DataFrame:
    rows = pl.DataFrame({"basket_index": pl.Series(baskets, dtype=pl.Int32)})
    return rows.with_columns(code=pl.lit(item, pl.Int32), was_present=was_present)
