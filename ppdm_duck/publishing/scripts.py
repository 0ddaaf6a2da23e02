"""Compiling jobs to scripts of plain SQL, which run without Python."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import polars as pl

from ppdm_duck.auditing.comparison import build_comparison
from ppdm_duck.auditing.options import AuditOptions
from ppdm_duck.backends.normalization_probes import find_misnormalized_items
from ppdm_duck.backends.remote_table import RemoteTable, open_remote_table
from ppdm_duck.backends.representatives import PatternItems, collect_pattern_items
from ppdm_duck.backends.script import open_script_session
from ppdm_duck.backends.script_mining import build_mining_script_step
from ppdm_duck.backends.warehouse import ColumnType
from ppdm_duck.counting.groups import BasketGroups
from ppdm_duck.counting.patterns import PatternMatches
from ppdm_duck.engine.steps import Step, add_assertions, create_frame_step, load_view, union_steps
from ppdm_duck.errors import DataError
from ppdm_duck.formatting import format_itemset
from ppdm_duck.io.columns import ColumnOptions
from ppdm_duck.io.patterns import read_itemsets
from ppdm_duck.mining.queries import ItemsetQuery
from ppdm_duck.options import SCRIPT, parse_option_groups, parse_options
from ppdm_duck.publishing.options import parse_hide_options
from ppdm_duck.publishing.runner import build_release_plan
from ppdm_duck.side_channels.regrouping import select_key_columns

_PRIVACY_NOTICE = "It names the secrets: keep it private."


def compile_mining_script(
    query_type: type[ItemsetQuery],
    dialect: str,
    table: str,
    into: str | None = None,
    **options: Any,
) -> str:
    """Return a script that selects the itemsets or rules of `table`, or stores them in `into`."""
    columns, query = parse_option_groups([ColumnOptions, query_type], options, SCRIPT)
    with open_script_session(dialect, inline_values=True) as session:
        source = _open_untyped_table(table, columns)
        patterns = add_assertions(
            build_mining_script_step(source, query, dialect), DataError, *source.problems
        )
        session.warehouse.add_result(session.build_query(patterns), into)
        return session.warehouse.render_text(f"It mines patterns of up to {query.max_len} items.")


def compile_hiding_script(
    dialect: str,
    table: str,
    secrets: pl.DataFrame,
    into: str,
    inline_values: bool = False,
    **options: Any,
) -> str:
    """Return a script that creates the release `into`, or fails if verification fails."""
    hide_options = parse_hide_options({"method": "swa", **options}, SCRIPT)
    with open_script_session(dialect, inline_values=inline_values) as session:
        items = collect_pattern_items(secrets)
        source = _open_untyped_table(table, hide_options.columns_to_read, items)
        plan = build_release_plan(source, create_frame_step(secrets), hide_options)
        session.resolve_step(_check_normalization(items, plan.pipeline.problem.secrets))
        session.warehouse.add_result(
            session.build_query(plan.add_checks(plan.sanitized.rows), source.release_select_list),
            into,
        )
        return session.warehouse.render_text(
            f"It hides secrets by {hide_options.method_options.method}, recounts, and only then "
            "creates the release. A check that fails quotes its cause in the engine's error. "
            + _PRIVACY_NOTICE
        )


def compile_audit_script(
    dialect: str,
    table: str,
    released: str,
    secrets: pl.DataFrame,
    into: str | None = None,
    inline_values: bool = False,
    **options: Any,
) -> str:
    """Return a script that selects each secret's verdict, or stores the verdicts in `into`."""
    audit_options = parse_options(AuditOptions, options, SCRIPT)
    columns, constraints, grouping = (
        audit_options.columns,
        audit_options.constraints,
        audit_options.grouping,
    )
    items = collect_pattern_items(secrets)
    released_table = _open_untyped_table(
        released, replace(columns, private=grouping.column_names), items
    )
    groups = BasketGroups(
        released_table, grouping, columns.attribute_columns, constraints.has_threshold
    )
    original = _open_untyped_table(table, columns, items)
    comparison = build_comparison(
        original,
        groups,
        create_frame_step(secrets),
        constraints,
        audit_options.matching.missing,
        select_key_columns(released_table, columns),
    )
    secret_texts = pl.DataFrame(
        {"secret": [format_itemset(itemset) for itemset in read_itemsets(secrets).to_list()]}
    )
    verdicts = load_view(
        "publishing/script_verdicts",
        secrets=create_frame_step(secret_texts.with_row_index("position", 1)),
        ids=comparison.original_matches.patterns.ids,
        verdicts=comparison.verdicts,
    )
    with open_script_session(dialect, inline_values=inline_values) as session:
        session.resolve_step(
            _check_normalization(items, comparison.original_matches, comparison.released_matches)
        )
        session.warehouse.add_result(session.build_query(verdicts), into, order="position asc")
        return session.warehouse.render_text(
            f"It says whether each secret is hidden. {_PRIVACY_NOTICE}"
        )


def _open_untyped_table(
    name: str, columns: ColumnOptions, patterns: PatternItems | None = None
) -> RemoteTable:
    """Open a table whose types a script cannot query, so baskets and items are compared as text."""
    unknown_type = ColumnType(may_have_variants=True, may_be_timestamp=True)
    column_types: Mapping[str, ColumnType] = dict.fromkeys(columns.all_columns, unknown_type)
    return open_remote_table(name, column_types, columns, patterns)


def _check_normalization(secrets: PatternItems, *all_matches: PatternMatches) -> Step:
    """Return a step that fails if the engine's normalization would miss an item of `secrets`."""
    items = union_steps(*(matches.baskets.items for matches in all_matches))
    return add_assertions(items, DataError, find_misnormalized_items(items, secrets))
