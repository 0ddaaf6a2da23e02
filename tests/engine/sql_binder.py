"""Binds single steps in DuckDB, with empty views in place of their table inputs."""

import re
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from string import Template

import duckdb

from ppdm_duck.backends.dialect_rewrites import EQUALS_COLLATED, TO_UTC_TEXT
from ppdm_duck.backends.remote_table import TableScanStep
from ppdm_duck.backends.warehouse import build_aliased_select
from ppdm_duck.engine.connection import register_udf
from ppdm_duck.engine.dtypes import convert_to_arrow
from ppdm_duck.engine.session import open_session
from ppdm_duck.engine.steps import (
    ComputedFrameStep,
    FrameStep,
    ScalarUdf,
    Sql,
    Step,
    quote_identifier,
    quote_literal,
)
from tests.engine.sample_jobs import record_sample_steps

type Schema = tuple[tuple[str, str], ...]  # the name and type of each column


@dataclass(frozen=True)
class Sample:
    """One use of a template: the schema of each table input, and the SQL of each other input."""

    template: str
    tables: Mapping[str, Schema]
    fragments: Mapping[str, str]


class SqlBinder:
    """Infers the schemas of the steps that the sample jobs build."""

    def __init__(self, connection: duckdb.DuckDBPyConnection) -> None:
        self.connection = connection
        self._macro_arguments = record_sample_steps(connection)
        self._steps_by_template: dict[str, list[Step]] = defaultdict(list)
        for step in self._macro_arguments:
            self._steps_by_template[step.template].append(step)
        self._step_schemas: dict[Step, Schema] = {}
        self._query_schemas: dict[str, Schema] = {}
        self._views: dict[tuple[str, Schema], str] = {}
        self._udf_names: set[str] = set()
        # A warehouse's dialect expands these two functions.
        connection.execute(f"create macro {TO_UTC_TEXT}(value) as value::varchar")
        connection.execute(f"create macro {EQUALS_COLLATED}(value, text) as value::varchar = text")

    def find_samples(self, template: str) -> list[Sample]:
        """Return the distinct uses of `template` in the sample jobs."""
        samples = []
        for step in self._steps_by_template[template]:
            # A script's scratch tables do not exist, so the steps that read them have no schema.
            with suppress(duckdb.CatalogException):
                if (sample := self._create_sample(step)) not in samples:
                    samples.append(sample)
        return samples

    def render_query(self, sample: Sample) -> str:
        """Return the SQL of `sample`."""
        views = {name: self._create_view(name, schema) for name, schema in sample.tables.items()}
        return Template(sample.template).substitute({**sample.fragments, **views})

    def describe_sample(self, sample: Sample) -> Schema:
        """Bind `sample`, and return the schema of its output."""
        return self._describe_query(self.render_query(sample))

    def _create_sample(self, step: Step) -> Sample:
        template, tables, fragments = step.template, {}, {}
        for name in Template(template).get_identifiers():
            match value := step.inputs[name]:
                case Step():
                    tables[name] = self._describe_step(value)
                case ScalarUdf():
                    if value.name not in self._udf_names:
                        self._udf_names.add(value.name)
                        register_udf(self.connection, value)
                    fragments[name] = value.name
                case Sql():
                    fragments[name] = value.text
                case _:
                    fragments[name] = quote_literal(value)
        for parameter, value in self._macro_arguments.get(step, {}).items():
            pattern, literal = re.compile(rf"\bppdm_{parameter}\b"), quote_literal(value)
            template = pattern.sub(literal, template)
            fragments = {name: pattern.sub(literal, text) for name, text in fragments.items()}
        return Sample(template, tables, fragments)

    def _describe_step(self, step: Step) -> Schema:
        if step not in self._step_schemas:
            self._step_schemas[step] = self._infer_schema(step)
        return self._step_schemas[step]

    def _infer_schema(self, step: Step) -> Schema:
        match step:
            case TableScanStep():
                return self._describe_query(build_aliased_select(step.names, step.table))
            case FrameStep():
                rows = step.rows
            case ComputedFrameStep():
                with open_session("Computing a frame") as session:
                    rows = step.compute(session)
            case _:
                return self.describe_sample(self._create_sample(step))
        relation = self.connection.from_arrow(convert_to_arrow(rows))
        return tuple(zip(relation.columns, map(str, relation.types), strict=True))

    def _describe_query(self, query: str) -> Schema:
        if query not in self._query_schemas:
            columns = self.connection.execute(f"describe {query}").fetchall()
            self._query_schemas[query] = tuple(column[:2] for column in columns)
        return self._query_schemas[query]

    def _create_view(self, placeholder: str, schema: Schema) -> str:
        if (placeholder, schema) not in self._views:
            view = f"{placeholder}_{len(self._views)}"
            columns = ", ".join(
                f"null::{sql_type} as {quote_identifier(name)}" for name, sql_type in schema
            )
            self.connection.execute(f"create view {view} as select {columns} where false")
            self._views[placeholder, schema] = view
        return self._views[placeholder, schema]
