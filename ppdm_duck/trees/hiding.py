"""`hide`, which edits a table and rechecks it until no rule leaks a secret."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, Literal, get_args

import numpy as np
import polars as pl

from ppdm_duck import progress
from ppdm_duck.errors import OptionError, RecountError, SecretError, TooLargeError
from ppdm_duck.io.columns import Names, ensure_list, match_column_names
from ppdm_duck.options import raise_option_errors
from ppdm_duck.results import BaseRelease
from ppdm_duck.trees.audit import Audit, build_audit, find_non_sensitive_leaves
from ppdm_duck.trees.conditions import ClassRule, Condition, parse_rule
from ppdm_duck.trees.constraints import ConfidenceConstraint
from ppdm_duck.trees.publishing import canonicalize_rows, create_rng
from ppdm_duck.trees.reconstruction import reconstruct_rows, relabel_rule
from ppdm_duck.trees.suppression import suppress_rule
from ppdm_duck.trees.tables import read_labeled_rows, read_rows, resolve_column, restore_input_type
from ppdm_duck.validation import Proportion, check_choice, check_proportion, to_fraction

HidingMethod = Literal["blank", "rdtca", "rgdtca"]
# Takes the rows, a leaking rule, the constraint and the round's index. Returns the edited rows.
RuleHider = Callable[[pl.DataFrame, ClassRule, ConfidenceConstraint, int], pl.DataFrame]

MAX_ROUNDS = 200
# Hiding a rule takes one pass over the rows, and with noisy classes more rows give more rules.
MAX_RULES_TIMES_ROWS = 200_000_000
_RULE_COLUMN = "rule"


@dataclass(frozen=True, repr=False)
class Release(BaseRelease[Any, Audit]):
    """The result of `hide`.

    Attributes:
        data: The sanitized table, in the input's dataframe library. Only this is safe to share.
        audit: The `Audit`, which names the secrets.
    """


def hide(
    table: Any,
    secrets: Any,
    *,
    target: str,
    max_confidence: Proportion | None = None,
    method: HidingMethod = "blank",
    seed: int | str | None = None,
    ignore: Names = (),
    categorical: Names = (),
    names: Sequence[str] | None = None,
) -> Release:
    """Sanitize `table` so that no secret exceeds `max_confidence`, counted or learned by a tree.

    Args:
        table: A dataframe, DuckDB relation or file path.
        secrets: One or more rules as text, such as `"color = red, age > 30 => yes"`, or a table or
            file with a `rule` column, such as rows of `Tree.rules()`.
        target: The class column. Rows where it is missing are not released.
        max_confidence: The highest confidence that a secret may keep, from 0 to 1. Required. With
            `method="blank"` it must be at least the base rate of each secret's class.
        method: `"blank"` sets cells of the real rows to null. `"rdtca"` and `"rgdtca"` generate
            synthetic rows from the non-sensitive rules.
        seed: The seed for `"rdtca"` and `"rgdtca"`. By default it is derived from the table.
        ignore: Columns to leave out of the release. List every identifier here.
        categorical: Numeric columns to treat as categories.
        names: The column names of a text file that has no header.

    Returns:
        A `Release`. Its `data` is sorted by value, and is the only part that is safe to share.

    Raises:
        OptionError: An option is invalid, or `max_confidence` is below a class's base rate.
        SecretError: A secret is malformed, or names a column, value or class not in `table`.
        DataError: `table` lacks a named column, or has no row with a class.
        TooLargeError: The number of leaking rules times the number of rows exceeds 200 million.
        RecountError: A secret could not be hidden.

    Example:
        >>> import polars as pl
        >>> import ppdm_duck as ppdm
        >>> table = pl.DataFrame({"zone": list("abcd") * 5, "loan": ["no", *["yes"] * 3] * 5})
        >>> release = ppdm.trees.hide(table, "zone = a => no", target="loan", max_confidence=0.5)
        >>> release.data["zone"].unique(maintain_order=True).to_list()
        ['c', 'd', None]
    """
    check_choice("method", method, get_args(HidingMethod))
    if max_confidence is not None:
        check_proportion("max_confidence", max_confidence)
    raise_option_errors(_find_option_conflicts(method, max_confidence, seed))
    assert max_confidence is not None
    rows, target = read_labeled_rows(
        table, target, names=names, ignore=ignore, text_columns=ensure_list(categorical)
    )
    original = canonicalize_rows(rows)
    constraint = ConfidenceConstraint(
        original,
        target,
        [resolve_column(name, rows.columns) for name in ensure_list(categorical)],
        _read_secrets(secrets, original, target),
        to_fraction(max_confidence),
    )
    uses_suppression = method == "blank"
    _check_feasible(constraint, uses_suppression=uses_suppression)
    tree = constraint.fit_tree(original)
    sanitized = original
    if not uses_suppression:
        sanitized = reconstruct_rows(
            constraint,
            tree,
            find_non_sensitive_leaves(constraint, tree),
            split_by_gain=method == "rgdtca",
            rng=create_rng(seed, tree),
        )
    sanitized, counted_confidences, learned_confidences = _sanitize_until_hidden(
        sanitized, constraint, suppress_rule if uses_suppression else relabel_rule
    )
    return Release(
        restore_input_type(table, canonicalize_rows(sanitized)),
        build_audit(constraint, tree, sanitized, counted_confidences, learned_confidences),
    )


def _find_option_conflicts(
    method: HidingMethod, max_confidence: Proportion | None, seed: int | str | None
) -> Iterator[str]:
    if max_confidence is None:
        yield (
            "max_confidence is required; got None. Give the highest confidence that a secret may "
            "keep, such as 0.5. A lower value hides better and changes more data."
        )
    if method == "blank" and seed is not None:
        yield "method='blank' is deterministic and takes no seed. Omit seed."


def _check_feasible(constraint: ConfidenceConstraint, *, uses_suppression: bool) -> None:
    """Reject a limit below a class's base rate, unless the method can change that rate."""
    for secret in constraint.secrets:
        has_class = secret.match_class(constraint.original, constraint.target)
        is_rate_fixed = uses_suppression or has_class.all()
        if is_rate_fixed and constraint.is_exceeded(has_class.sum(), len(has_class)):
            raise OptionError(
                "max_confidence must be at least the base rate of each secret's class; got "
                f"{float(constraint.max_confidence):g}, and one class has "
                f"{has_class.mean():.1%} of all rows."
            )


def _check_work_limit(rule_count: int, row_count: int) -> None:
    if rule_count * row_count > MAX_RULES_TIMES_ROWS:
        raise TooLargeError(
            f"Trees learn the secrets through {rule_count:,} rules, too many to hide in "
            f"{row_count:,} rows. Raise max_confidence, ignore noisy columns, release fewer rows, "
            "or try another method."
        )


def _sanitize_until_hidden(
    rows: pl.DataFrame, constraint: ConfidenceConstraint, hide_rule: RuleHider
) -> tuple[pl.DataFrame, list[float], list[float]]:
    """Hide leaking rules until every check passes.

    Returns:
        The sanitized rows, and each secret's highest counted and highest learned confidence.
    """
    hidden_rule_count = 0
    with progress.show_stage("Hiding rules") as stage:
        for round_index in range(MAX_ROUNDS):
            stage.completed_count = round_index
            tree_checks = constraint.check_trees(rows, is_aligned=hide_rule is suppress_rule)
            confidences = []
            for results in chain([constraint.check_counts(rows)], tree_checks):
                if leaking_rules := [rule for result in results for rule in result.leaking_rules]:
                    break
                confidences.append([result.confidence for result in results])
            else:
                return rows, confidences[0], np.max(confidences[1:], axis=0).tolist()
            hidden_rule_count += len(leaking_rules)
            _check_work_limit(hidden_rule_count, rows.height)
            previous_rows = rows
            for rule in leaking_rules:
                rows = hide_rule(rows, rule, constraint, round_index)
            if rows.equals(previous_rows):
                break
    raise RecountError(
        f"A secret still exceeds max_confidence={float(constraint.max_confidence):g}, so nothing "
        "was released. Raise max_confidence, ignore the columns that duplicate a secret's "
        "columns, or try another method."
    )


def _read_secrets(secrets: Any, rows: pl.DataFrame, target: str) -> list[ClassRule]:
    """Parse and validate `secrets`, and return the distinct rules in sorted order."""
    texts = _read_rule_texts(secrets)
    if not texts:
        raise SecretError("secrets is empty. Give at least one rule, such as 'a = 1 => yes'.")
    rules = [
        _resolve_secret(parse_rule(text), secret_number, rows, target)
        for secret_number, text in enumerate(texts, start=1)
    ]
    return sorted(set(rules))


def _read_rule_texts(secrets: Any) -> list[str]:
    if isinstance(secrets, list | tuple | pl.Series):
        return [text for member in secrets for text in _read_rule_texts(member)]
    # A string that names no file is a rule, so that no error quotes a malformed secret as a path.
    if isinstance(secrets, str) and not os.path.exists(secrets):  # noqa: PTH110  (never raises)
        return [secrets]
    table = read_rows(secrets, [_RULE_COLUMN], text_columns=[_RULE_COLUMN])
    return list(map(str, table[resolve_column(_RULE_COLUMN, table.columns)]))


def _resolve_secret(
    rule: ClassRule, secret_number: int, rows: pl.DataFrame, target: str
) -> ClassRule:
    """Return `rule` with the table's column names. Reject what the table lacks as a likely typo."""

    def create_error(problem: str) -> SecretError:
        return SecretError(f"Secret {secret_number} {problem}. Check it against the data.")

    conditions = []
    for condition_number, condition in enumerate(rule.conditions, start=1):
        location = f"in condition {condition_number}"
        columns = match_column_names(condition.column, rows.columns)
        if len(columns) != 1 or columns == [target]:
            raise create_error(f"tests the target, or an unknown or ignored column, {location}")
        [column] = columns
        if condition.is_comparison and not rows.schema[column].is_numeric():
            raise create_error(f"compares a non-numeric column {location}")
        values = () if condition.is_comparison else condition.values
        if not all(Condition(column, "=", (value,)).match_rows(rows).any() for value in values):
            raise create_error(f"names a value that no row has, {location}")
        conditions.append(condition._replace(column=column))
    resolved_rule = ClassRule(tuple(conditions), rule.label)
    if not resolved_rule.match_class(rows, target).any():
        raise create_error("names a class that no row has")
    if not resolved_rule.match_rows(rows).any():
        raise create_error("has conditions that no row matches")
    return resolved_rule
