"""DuckDB macros that need no Python, and so can be stored in a database.

Each macro is a plan that is built once with placeholder option values, which are then replaced by
references to the macro's parameters.
"""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache

from ppdm_duck.auditing.comparison import build_comparison
from ppdm_duck.backends.query_table import QueryTable
from ppdm_duck.counting.groups import BasketGroups
from ppdm_duck.counting.options import GroupingOptions
from ppdm_duck.counting.patterns import build_inverted_file, build_support_table
from ppdm_duck.counting.tables import restore_layout
from ppdm_duck.engine.steps import (
    Sql,
    Step,
    add_assertions,
    compile_query,
    load_view,
    quote_literal,
    sort_rows,
)
from ppdm_duck.errors import OptionError
from ppdm_duck.hiding.edit_types import build_victim_edits, delete_victims
from ppdm_duck.hiding.methods import METHODS
from ppdm_duck.hiding.options import MAX_MARGIN, HidingConstraints, MethodOptions
from ppdm_duck.io.columns import ColumnOptions
from ppdm_duck.publishing.options import parse_hide_options
from ppdm_duck.publishing.runner import build_release_plan

_COLUMN_DEFAULTS = {"basket": "basket", "item": "item"}
_THRESHOLD_DEFAULTS = {"min_support": None, "min_count": None}
_METHOD_DEFAULTS = {"margin": MethodOptions.margin, "seed": None}

_MIN_COUNT_SQL = "coalesce(ppdm_min_count, 0)::bigint"
_MIN_SUPPORT_SQL = "coalesce(ppdm_min_support::varchar, '0')::decimal(25, 24)"
_MARGIN_SQL = "ppdm_margin::varchar::decimal(25, 24)"
# The SQL that replaces each step input of this name. `arguments` is hashed into the default seed.
_PARAMETER_SQL = {
    "min_count": Sql(_MIN_COUNT_SQL),
    "min_support": Sql(_MIN_SUPPORT_SQL),
    "margin": Sql(_MARGIN_SQL),
    "seed": Sql("ppdm_seed::varchar"),
    "arguments": Sql(f"concat_ws(' ', {_MIN_COUNT_SQL}, {_MIN_SUPPORT_SQL}, {_MARGIN_SQL})"),
}


def compile_stored_macros() -> str:
    """Return the SQL statements that create the macros."""
    source = _open_table("data")
    data = source.table
    secrets = _read_table_parameter("secrets")
    released = BasketGroups(_open_table("released").table, GroupingOptions())
    remaining_cells = delete_victims(
        data, build_victim_edits(data.baskets, _read_table_parameter("edits"))
    )
    verdicts = build_comparison(
        data, released, secrets, HidingConstraints(min_count=1), "error"
    ).secrets
    macros = [
        _define_macro(
            "support",
            ["patterns"],
            {},
            build_support_table(data.baskets, _read_table_parameter("patterns")),
        ),
        _define_macro(
            "inverted_file", ["secrets"], {}, build_inverted_file(data.baskets, secrets, "error")
        ),
        _define_macro(
            "drop",
            ["edits"],
            {},
            _restore_input_format(restore_layout(remaining_cells, ColumnOptions())),
        ),
        _define_macro("audit", ["released", "secrets"], _THRESHOLD_DEFAULTS, verdicts),
        *(
            _define_macro(
                f"hide_{name}",
                ["secrets"],
                _THRESHOLD_DEFAULTS | _METHOD_DEFAULTS,
                _build_hiding_step(source, secrets, name),
            )
            for name, method in METHODS.items()
            if method.is_portable
        ),
    ]
    return "-- Written by ppdm-duck. These macros run in any DuckDB client.\n\n" + "".join(macros)


def _read_table_parameter(parameter: str) -> Step:
    return Step("table", f"from query_table(ppdm_{parameter})")


def _open_table(parameter: str) -> QueryTable:
    rows = load_view(
        "publishing/macro_input_columns.duckdb", table=_read_table_parameter(parameter)
    )
    return QueryTable(rows, ColumnOptions(), has_verified_columns=True)


def _build_hiding_step(data: QueryTable, secrets: Step, method: str) -> Step:
    plan = build_release_plan(data, secrets, parse_hide_options({"method": method, "min_count": 1}))
    return _restore_input_format(plan.add_checks(plan.sanitized.rows))


def _restore_input_format(rows: Step) -> Step:
    """Give `rows` the row order and the column names of the macro's `data`."""
    sorted_rows = sort_rows(rows, select="basket, item", by="ppdm_position")
    return load_view(
        "publishing/macro_output_columns.duckdb",
        table=_read_table_parameter("data"),
        rows=sorted_rows,
    )


def _define_macro(name: str, tables: list[str], options: Mapping[str, object], plan: Step) -> str:
    """Return the statements that create `ppdm_<name>`, with `options` as its named parameters.

    A parameter would shadow a column of the same name, so `plan` runs in an inner macro whose
    parameters have the prefix `ppdm_`.
    """
    if options:
        margin = Sql("ppdm_margin") if "margin" in options else 0
        problems = load_view(
            "publishing/invalid_macro_options.duckdb", margin_argument=margin, max_margin=MAX_MARGIN
        )
        plan = add_assertions(plan, OptionError, problems)
    tables, options = ["data", *tables], {**_COLUMN_DEFAULTS, **options}
    inner_parameters = ", ".join(f"ppdm_{parameter}" for parameter in [*tables, *options])
    outer_parameters = ", ".join(
        [*tables, *(f"{key} := {quote_literal(value)}" for key, value in options.items())]
    )
    return (
        f"create or replace macro ppdm_steps_of_{name}({inner_parameters}) as table\n"
        f"{compile_query(_substitute_parameters(plan))};\n\n"
        f"create or replace macro ppdm_{name}({outer_parameters}) as table\n"
        f"from ppdm_steps_of_{name}({', '.join([*tables, *options])});\n\n"
    )


def _substitute_parameters(plan: Step) -> Step:
    @cache
    def substitute(step: Step) -> Step:
        inputs = {
            name: substitute(value) if isinstance(value, Step) else _PARAMETER_SQL.get(name, value)
            for name, value in step.inputs.items()
        }
        return replace(step, inputs=inputs)

    return substitute(plan)
