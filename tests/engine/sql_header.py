"""The header of a SQL file, and its comparison with the file's query.

    -- The purpose of the file.
    -- Inputs: lines(basket, item), cells(position, *), min_count,
    --   a_continuation_line
    -- Output: basket, codes; one row per basket

A table input lists the columns that the query names, with `*` last if its other columns are passed
on or read dynamically. The output lists all columns in order, with `*` for any number of them.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from string import Template

import duckdb

from tests.engine.sql_binder import Sample, Schema, SqlBinder

_HEADER = re.compile(
    r"(?:--(?! Inputs:).*\n)+"
    r"-- Inputs: (?P<inputs>.+\n(?:--   .+\n)*)"
    r"-- Output: (?P<output>.+\n(?:--   .+\n)*)"
)
_INPUT = re.compile(r"(\w+)(\((?:(?:\w+, )*(?:\w+|\*))?\))?")
_OUTPUT = re.compile(r"((?:\w+|\*)(?:, (?:\w+|\*))*); \S.*")


class HeaderError(ValueError):
    """A header is missing or malformed."""


@dataclass(frozen=True)
class Header:
    """The declared inputs and output columns. An input that is not a table maps to None."""

    inputs: dict[str, list[str] | None]
    output: list[str]


def parse_header(text: str) -> Header:
    """Return the header of the SQL file `text`, or raise `HeaderError`."""
    if not (match := _HEADER.match(text)):
        raise HeaderError(
            "Start the file with a comment on its purpose, `-- Inputs: ...` and `-- Output: ...`."
        )
    inputs_text, output_text = (
        " ".join(part.replace("\n--", " ").split()) for part in match.groups()
    )
    inputs = {}
    for entry in [] if inputs_text == "none" else re.split(r", (?![^(]*\))", inputs_text):
        if not (parts := _INPUT.fullmatch(entry)):
            raise HeaderError(f"Write the input `{entry}` as `name` or `name(column, column, *)`.")
        name, columns = parts.groups()
        if name in inputs:
            raise HeaderError(f"List the input `{name}` only once.")
        inputs[name] = columns and re.findall(r"\w+|\*", columns)
    if not (output := _OUTPUT.fullmatch(output_text)):
        raise HeaderError(f"Write the output `{output_text}` as `column, column; grain`.")
    return Header(inputs, output[1].split(", "))


def find_placeholder_errors(header: Header, template: str) -> Iterator[str]:
    """Yield a correction for each name that only one of `header` and `template` has."""
    placeholders = Template(template).get_identifiers()
    yield from (f"Add `{name}` to Inputs." for name in placeholders if name not in header.inputs)
    for name in header.inputs:
        if name not in placeholders:
            yield f"Remove `{name}` from Inputs: the query has no such placeholder."


def find_binding_errors(header: Header, samples: Sequence[Sample], binder: SqlBinder) -> list[str]:
    """Return the corrections that `header` needs to describe all `samples` of its file."""
    if errors := list(_find_input_errors(header, samples)):
        return errors
    errors = (error for sample in samples for error in _find_sample_errors(header, sample, binder))
    return list(dict.fromkeys(errors))


def restrict_inputs(header: Header, sample: Sample) -> Sample:
    """Return `sample` with table inputs in which the query can name only the declared columns."""
    tables = {
        name: _restrict_schema(schema, header.inputs[name], sample)
        for name, schema in sample.tables.items()
    }
    return replace(sample, tables=tables)


def matches_output(declared_columns: Sequence[str], schema: Schema) -> bool:
    """Return whether `schema` has `declared_columns`, in which `*` is any number of columns."""
    pattern = "".join("(.*\n)*" if name == "*" else f"{name}\n" for name in declared_columns)
    return bool(re.fullmatch(pattern, "".join(f"{name}\n" for name, _ in schema)))


def _find_input_errors(header: Header, samples: Sequence[Sample]) -> Iterator[str]:
    for name, columns in header.inputs.items():
        schemas = [sample.tables[name] for sample in samples if name in sample.tables]
        actual_columns = dict.fromkeys(column for schema in schemas for column, _ in schema)
        if columns is None:
            if schemas:
                yield f"`{name}` is a table: list the columns that are read, in parentheses."
        elif not schemas:
            yield f"`{name}` is not a table: remove its parentheses."
        elif unknown_columns := [each for each in columns if each not in {*actual_columns, "*"}]:
            yield (
                f"Remove {', '.join(unknown_columns)} from the input `{name}`, whose columns are: "
                f"{', '.join(actual_columns)}."
            )


def _find_sample_errors(header: Header, sample: Sample, binder: SqlBinder) -> Iterator[str]:
    output = binder.describe_sample(sample)
    if not matches_output(header.output, output):
        yield f"Correct Output: the query returns {', '.join(name for name, _ in output)}."
    try:
        restricted_output = binder.describe_sample(restrict_inputs(header, sample))
    except duckdb.Error as error:
        yield (
            "Add the column that is read to its table in Inputs, or `*` if it is read dynamically: "
            f"{str(error).splitlines()[0]}"
        )
    else:
        if len(restricted_output) != len(output):
            yield "Add the columns that are passed on to their table in Inputs, by name or as `*`."


def _restrict_schema(schema: Schema, declared_columns: Sequence[str], sample: Sample) -> Schema:
    if "*" not in declared_columns:
        columns = tuple(column for column in schema if column[0] in declared_columns)
        return columns or (("undeclared", "INTEGER"),)  # A view needs a column.
    # The other columns remain, but those that only the template names are renamed.
    static_names = (
        set(re.findall(r"\w+", re.sub(r"'[^']*'", " ", sample.template)))
        - set(re.findall(r"\w+", " ".join(sample.fragments.values())))
        - set(declared_columns)
    )
    return tuple(
        (f"undeclared_{name}" if name in static_names else name, sql_type)
        for name, sql_type in schema
    )
