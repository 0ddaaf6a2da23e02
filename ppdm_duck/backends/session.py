"""Execution of one plan across a warehouse (remote) and a private DuckDB (local).

A portable step that reads remote rows runs remotely. The others run locally: steps on the secrets
alone, steps on counts, and steps that call a kernel. Rows are copied only when a step reads an
input from the other side.
"""

from dataclasses import dataclass, field, replace
from string import Template

import polars as pl

from ppdm_duck.backends.dialects import list_selected_columns
from ppdm_duck.backends.remote_table import TableScanStep
from ppdm_duck.backends.representatives import RemoteOnlyStep
from ppdm_duck.backends.warehouse import Warehouse
from ppdm_duck.engine.session import Session
from ppdm_duck.engine.steps import (
    AssertionStep,
    ComputedFrameStep,
    Sql,
    Step,
    compile_query,
    create_frame_step,
)
from ppdm_duck.errors import PpdmError


@dataclass(frozen=True, eq=False)
class RemoteStep(Step):
    """A query whose inputs are all in the warehouse."""

    has_baskets: bool = field(default=False, kw_only=True)  # row-level data, not only counts


@dataclass
class FederatedSession:
    """Computes each materialized step once, locally or remotely."""

    warehouse: Warehouse
    _local_session: Session
    _resolved_steps: dict[Step, Step] = field(default_factory=dict)
    _copies: dict[Step, Step] = field(default_factory=dict)

    def fetch_frame(self, result: Step) -> pl.DataFrame:
        """Run `result` and return its rows."""
        resolved = self.resolve_step(result)
        if isinstance(resolved, RemoteStep):
            return self.warehouse.fetch_frame(compile_query(resolved))
        return self._local_session.fetch_frame(resolved)

    def build_query(self, result: Step, select: str = "*") -> str:
        """Return a remote query for the rows of `result`, with the select list `select`."""
        inputs = {"select": Sql(select), "rows": self._copy_to_remote(self.resolve_step(result))}
        return compile_query(Step("result", "select $select from $rows", inputs))

    def resolve_step(self, step: Step) -> Step:
        """Run the dependencies of `step`, and return an equivalent all-local or all-remote step."""
        if step not in self._resolved_steps:
            self._resolved_steps[step] = self._resolve_uncached(step)
        return self._resolved_steps[step]

    def _resolve_uncached(self, step: Step) -> Step:
        if isinstance(step, RemoteStep):
            return step
        if isinstance(step, TableScanStep):
            query = Sql(self.warehouse.build_scan_query(step.table, step.names))
            return RemoteStep(step.name, "$query", {"query": query}, has_baskets=True)
        if isinstance(step, ComputedFrameStep):
            return create_frame_step(step.compute(self))
        if isinstance(step, AssertionStep):
            rows = self.resolve_step(_get_input_steps(step)["rows"])
            self._run_assertion(step.problems, step.error)
            return rows
        sources = {
            name: self.resolve_step(source) for name, source in _get_input_steps(step).items()
        }
        remote_sources = [source for source in sources.values() if isinstance(source, RemoteStep)]
        if not remote_sources:
            return replace(step, inputs={**step.inputs, **sources})
        if not step.is_portable:
            return self._resolve_duckdb_step(step, sources)
        inputs = {
            **step.inputs,
            **{name: self._copy_to_remote(source) for name, source in sources.items()},
        }
        if isinstance(seed := inputs.get("seed"), str):
            inputs["seed"] = self._upload_value(seed)
        has_baskets = isinstance(step, RemoteOnlyStep) or _has_baskets(step, remote_sources)
        return self._store_remote_step(
            RemoteStep(step.name, step.template, inputs, has_baskets=has_baskets), step
        )

    def _store_remote_step(self, rows: RemoteStep, step: Step) -> Step:
        """Return `rows` in place of `step`, in a scratch table if `step` is materialized."""
        if not step.is_materialized:
            return rows
        return _create_table_step(
            self.warehouse.materialize_query(compile_query(rows)), has_baskets=rows.has_baskets
        )

    def _resolve_duckdb_step(self, step: Step, sources: dict[str, Step]) -> Step:
        """Resolve a DuckDB-only step by copying its remote inputs to the local session."""
        copies = {name: self._copy_to_local(source) for name, source in sources.items()}
        return replace(step, inputs={**step.inputs, **copies})

    def _run_assertion(self, messages: Step, error: type[PpdmError]) -> None:
        """Raise `error` with the first `message` of `messages`, if there is one."""
        for message in self.fetch_frame(messages)["message"].sort().head(1):
            raise error(message)

    def _upload_value(self, value: str) -> Sql:
        """Return a subquery for `value`, which as a literal would enter the statement log."""
        table = self.warehouse.upload_frame(pl.DataFrame({"private_value": [value]}))
        return Sql(f"(select max(private_value) from {table})")

    def _copy_to_remote(self, resolved: Step) -> Step:
        if isinstance(resolved, RemoteStep):
            return resolved
        if resolved not in self._copies:
            rows = self._local_session.fetch_frame(resolved).select(~pl.selectors.nested())
            self._copies[resolved] = _create_table_step(self.warehouse.upload_frame(rows))
        return self._copies[resolved]

    def _copy_to_local(self, resolved: Step) -> Step:
        if not isinstance(resolved, RemoteStep):
            return resolved
        if resolved not in self._copies:
            self._copies[resolved] = create_frame_step(
                self.warehouse.fetch_frame(compile_query(resolved))
            )
        return self._copies[resolved]


def _get_input_steps(step: Step) -> dict[str, Step]:
    return {name: value for name, value in step.inputs.items() if isinstance(value, Step)}


def _create_table_step(name: str, *, has_baskets: bool = False) -> RemoteStep:
    return RemoteStep("table", "select * from $name", {"name": Sql(name)}, has_baskets=has_baskets)


def _has_baskets(step: Step, sources: list[RemoteStep]) -> bool:
    """Return whether `step` outputs rows of individual baskets, rather than aggregates."""
    substitutions = {
        name: value.text if isinstance(value, Sql) else "x" for name, value in step.inputs.items()
    }
    names = list_selected_columns(Template(step.template).substitute(substitutions))
    return "basket" in names or ("*" in names and any(source.has_baskets for source in sources))
