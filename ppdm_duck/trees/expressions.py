"""Compiles a tree to one Polars or SQL expression. Both test the same cases in the same order."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import polars as pl

from ppdm_duck.engine.steps import quote_identifier, quote_literal
from ppdm_duck.trees.conditions import Condition
from ppdm_duck.trees.grower import Node, Split, compute_child_offsets
from ppdm_duck.trees.schema import Attribute, FeatureSchema, Label, cast_to_float, cast_to_string

type Cases[Result] = list[tuple[Condition, Result]]


def compile_to_polars(schema: FeatureSchema, nodes: Sequence[Node]) -> pl.Expr:
    """Return nested `when` expressions that predict the class."""
    dtype = pl.Series(schema.classes).dtype

    def compile_condition(condition: Condition) -> pl.Expr:
        if not condition.is_comparison:
            return cast_to_string(condition.column).is_in(condition.values)
        number, cut = cast_to_float(condition.column), float(condition.values[0])
        return number <= cut if condition.operator == "<=" else number > cut

    def compile_split(cases: Cases[pl.Expr], otherwise: pl.Expr) -> pl.Expr:
        # Use coalesce, since a chain of `when` calls nests one level deeper for each case.
        when_clauses = [
            pl.when(compile_condition(condition)).then(result) for condition, result in cases
        ]
        return pl.coalesce(*when_clauses, otherwise)

    if nodes[0].split is None:
        return pl.repeat(_get_class(schema, nodes[0]), pl.len(), dtype=dtype)
    return _fold_tree(schema, nodes, lambda label: pl.lit(label, dtype), compile_split)


def compile_to_sql(schema: FeatureSchema, nodes: Sequence[Node]) -> str:
    """Return nested `CASE` expressions that predict the class."""

    def compile_condition(condition: Condition) -> str:
        column = quote_identifier(condition.column)
        if not condition.is_comparison:
            values = ", ".join(map(_format_sql_literal, condition.values))
            return f"cast({column} as varchar) in ({values})"
        number = f"try_cast({column} as double)"
        cut = _format_sql_literal(float(condition.values[0]))
        if condition.operator == "<=":
            return f"{number} <= {cut}"
        # SQL orders NaN above every number.
        return f"{number} > {cut} and not isnan({number})"

    def compile_split(cases: Cases[str], otherwise: str) -> str:
        when_clauses = "".join(
            f"\nwhen {compile_condition(condition)} then {result}" for condition, result in cases
        )
        return f"case{when_clauses}\nelse {otherwise} end" if cases else otherwise

    return _fold_tree(schema, nodes, _format_sql_literal, compile_split)


def _fold_tree[Result](
    schema: FeatureSchema,
    nodes: Sequence[Node],
    compile_leaf: Callable[[Label | None], Result],
    compile_split: Callable[[Cases[Result], Result], Result],
) -> Result:
    """Build an expression bottom-up.

    The default branch is the `else`, so it receives every missing or unseen value.
    """
    child_offsets = compute_child_offsets(nodes).tolist()

    def visit_node(index: int) -> Result:
        split, first_child = nodes[index].split, child_offsets[index]
        if not isinstance(split, Split):
            return compile_leaf(_get_class(schema, nodes[index]))
        # Leaves of one class share a case.
        outcomes = [
            (nodes[child].label, None) if nodes[child].split is None else (None, child)
            for child in range(first_child, first_child + split.branches)
        ]
        branches_by_outcome: dict[Any, list[int]] = {}
        for branch, outcome in enumerate(outcomes):
            branches_by_outcome.setdefault(outcome, []).append(branch)
        del branches_by_outcome[outcomes[split.default]]
        attribute = schema.attributes[split.attribute]
        cases = [
            (condition, visit_node(first_child + branches[0]))
            for branches in branches_by_outcome.values()
            for condition in _build_branch_conditions(branches, split, attribute)
        ]
        return compile_split(cases, visit_node(first_child + split.default))

    return visit_node(0)


def _build_branch_conditions(
    branches: list[int], split: Split, attribute: Attribute
) -> list[Condition]:
    """Return conditions, any one of which sends a row to one of `branches`."""
    if attribute.values is None:
        cut = repr(attribute.cuts[split.pivot or 0])
        return [Condition(attribute.name, ("<=", ">")[branch], (cut,)) for branch in branches]
    codes = np.flatnonzero(np.isin(split.map_codes_to_branches(attribute)[:-1], branches))
    values = tuple(attribute.values[code] for code in codes)
    values += tuple(alias for alias, value in attribute.aliases.items() if value in values)
    return [Condition(attribute.name, "=", values)] if values else []


def _get_class(schema: FeatureSchema, node: Node) -> Label | None:
    return None if node.label is None else schema.classes[node.label]


def _format_sql_literal(value: Label | None) -> str:
    if isinstance(value, float):  # Without an exponent, SQL would read it as a decimal.
        return repr(value) if "e" in repr(value) else f"{value!r}e0"
    if isinstance(value, str) and "\0" in value:
        return " || chr(0) || ".join(map(quote_literal, value.split("\0")))
    return quote_literal(value)
