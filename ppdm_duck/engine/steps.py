"""Query plans. A step is a query on earlier steps; a plan is a step with its dependencies."""

import re
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from importlib.resources import files
from pathlib import PurePosixPath
from string import Template
from typing import Any

import polars as pl

from ppdm_duck.errors import PpdmError


@dataclass(frozen=True)
class Sql:
    """A trusted SQL fragment. Any other string is substituted into a step as a quoted literal."""

    text: str


@dataclass(frozen=True)
class ScalarUdf:
    """A Python UDF on Arrow columns or, if `is_planner`, on Python values at bind time."""

    name: str
    function: Callable[..., Any]
    parameter_types: Sequence[str]
    return_type: str
    is_planner: bool = False


@dataclass(frozen=True, eq=False)
class Step:
    """A named query, computed once if materialized, and otherwise inlined where it is read."""

    name: str
    template: str
    inputs: Mapping[str, object] = field(default_factory=dict)
    is_materialized: bool = False
    is_build_side: bool = False  # whether hash joins should build their table from it
    is_portable: bool = True  # False if only DuckDB can run it


@dataclass(frozen=True, eq=False)
class FrameStep(Step):
    """An in-memory frame, which only a session can read."""

    rows: pl.DataFrame = field(kw_only=True, repr=False)


@dataclass(frozen=True, eq=False)
class ComputedFrameStep(Step):
    """A frame that `compute(session)` returns when a step first reads it."""

    compute: Callable[[Any], pl.DataFrame] = field(kw_only=True, repr=False)


@dataclass(frozen=True, eq=False)
class AssertionStep(Step):
    """A step that raises `error` if the step `problems` has a row, with that row's `message`."""

    problems: Step = field(kw_only=True)
    error: type[PpdmError] = field(kw_only=True)


def load_view(path: str, /, **inputs: object) -> Step:
    """Load `sql/<path>.sql` as a step that is inlined where it is read."""
    return _load_step(path, inputs)


def load_materialized(path: str, /, **inputs: object) -> Step:
    """Load `sql/<path>.sql` as a step that is computed once."""
    return replace(_load_step(path, inputs), is_materialized=True)


def load_build_side(path: str, /, **inputs: object) -> Step:
    """Load a materialized step that is small enough to be the build side of hash joins."""
    return replace(_load_step(path, inputs), is_materialized=True, is_build_side=True)


def materialize_step(rows: Step) -> Step:
    """Return a step that computes `rows` once."""
    return Step(rows.name, "select * from $rows", {"rows": rows}, is_materialized=True)


def union_steps(*parts: Step) -> Step:
    """Return the `union all` of `parts`, which must have the same columns."""
    inputs = {f"part_{index}": part for index, part in enumerate(parts)}
    return Step("union", " union all ".join(f"select * from ${name}" for name in inputs), inputs)


def create_empty_relation(**types: str) -> Step:
    """Return a step with zero rows, and the given SQL type for each column name."""
    columns = ", ".join(f"cast(null as {sql_type}) as {name}" for name, sql_type in types.items())
    return Step("empty", f"select {columns} where false")


def create_frame_step(rows: pl.DataFrame) -> Step:
    """Return a step that reads the in-memory frame `rows`."""
    return FrameStep("frame", "", is_materialized=True, rows=rows)


def defer_frame(compute: Callable[[Any], pl.DataFrame]) -> Step:
    """Return a step whose rows are `compute(session)`."""
    return ComputedFrameStep("frame", "", is_materialized=True, compute=compute)


def sort_rows(rows: Step, *, by: str, select: str = "*") -> Step:
    """Return `rows` in order. This must be a plan's last step, as later ones may reorder rows."""
    # A user's DuckDB may have another `default_order`, so every key gets a direction.
    keys = (key if re.search(r"\b(asc|desc)\b", key) else f"{key} asc" for key in by.split(","))
    inputs = {"rows": rows, "select": Sql(select), "by": Sql(",".join(keys))}
    return Step(rows.name, "select $select from $rows order by $by", inputs, is_portable=False)


def add_assertions(rows: Step, error: type[PpdmError], *problems: Step) -> Step:
    """Return `rows`, but raise `error` at run time if a step in `problems` yields a `message`."""
    for messages in problems:
        assertion = load_materialized(
            "engine/assertion.duckdb", problems=messages, error_name=error.__name__
        )
        checked_rows = load_view("engine/checked_rows", rows=rows, assertion=assertion)
        rows = AssertionStep(**vars(checked_rows), problems=messages, error=error)
    return rows


def quote_identifier(name: str) -> str:
    """Quote `name` as a DuckDB identifier."""
    from sqlglot import exp  # Mining a frame needs no SQL, and starts sooner without it.

    return exp.to_identifier(name, quoted=True).sql("duckdb")


def quote_literal(value: object) -> str:
    """Quote `value` as a DuckDB literal."""
    from sqlglot import exp

    return exp.convert(value).sql("duckdb")


def sort_topologically(result: Step, available: Container[Step] = ()) -> list[Step]:
    """Return `result` after its dependencies. Steps in `available` are not traversed."""
    order: dict[Step, None] = {}

    def visit_step(step: Step) -> None:
        if step not in order and step not in available:
            for dependency in step.inputs.values():
                if isinstance(dependency, Step):
                    visit_step(dependency)
            order[step] = None

    visit_step(result)
    return list(order)


def compile_query(result: Step, tables: Mapping[Step, str] | None = None) -> str:
    """Compile `result` to one statement, with a CTE for each step that is not in `tables`."""
    names = dict(tables or {})
    definitions = []
    for step in sort_topologically(result, names):
        substitutions = {name: _format_input(value, names) for name, value in step.inputs.items()}
        # The prefix keeps a step from shadowing a user's table.
        names[step] = f"ppdm_{len(names)}_{step.name}"
        materialization = (
            "materialized" if step.is_materialized and step is not result else "not materialized"
        )
        sql = Template(step.template).substitute(substitutions)
        if step.is_build_side and step is not result:
            sql = Template(_read_template("engine/cardinality_hint.duckdb")).substitute(
                wrapped_sql=sql
            )
        definitions.append(f"{names[step]} as {materialization} (\n{sql}\n)")
    return "with " * bool(definitions) + ",\n".join(definitions) + f"\nfrom {names[result]}"


def _format_input(value: object, names: Mapping[Step, str]) -> str:
    match value:
        case Step():
            return names[value]
        case ScalarUdf():
            return value.name
        case Sql():
            return value.text
    return quote_literal(value)


@cache
def _read_template(path: str) -> str:
    """Return a template without comment lines, so that no value is substituted into one."""
    text = files("ppdm_duck_sql").joinpath(f"{path}.sql").read_text(encoding="utf-8")
    return re.sub(r"(?m)^ *--.*\n", "", text)


def _load_step(path: str, inputs: Mapping[str, object]) -> Step:
    file = PurePosixPath(path)
    return Step(file.stem, _read_template(path), inputs, is_portable=file.suffix != ".duckdb")
