"""The contract of every SQL file: its header, its sort directions and its portability."""

import json
import re
from dataclasses import replace
from pathlib import Path

import duckdb
import pytest
import sqlglot
from sqlglot import exp

from ppdm_duck.engine.steps import load_view
from tests.engine.sql_binder import Sample, SqlBinder
from tests.engine.sql_header import (
    Header,
    HeaderError,
    find_binding_errors,
    find_placeholder_errors,
    parse_header,
)

ROOT = Path(__file__).parents[2]
# As `load_view` takes them: relative to sql/, and without the extension.
SQL_PATHS = sorted(
    file.relative_to(ROOT / "sql").with_suffix("").as_posix()
    for file in (ROOT / "sql").rglob("*.sql")
)
LIST_SORT_FUNCTIONS = {"list_sort", "array_sort", "list_grade_up", "array_grade_up", "grade_up"}


@pytest.fixture(scope="module")
def binder():
    with duckdb.connect() as connection:
        yield SqlBinder(connection)


def read_header(path):
    return parse_header((ROOT / "sql" / f"{path}.sql").read_text(encoding="utf-8"))


def require_samples(binder, path):
    samples = binder.find_samples(load_view(path).template)
    assert samples, f"No job reaches sql/{path}.sql. Add one to tests/engine/sample_jobs.py."
    return samples


def count_default_directions(connection, query):
    """Return the number of sorts in `query` that depend on the setting `default_order`."""
    [(syntax_tree,)] = connection.execute("select json_serialize_sql(?)", [query]).fetchall()
    nodes = []
    json.loads(syntax_tree, object_hook=nodes.append)
    assert not nodes[-1]["error"], nodes[-1]
    return sum(
        node.get("type") == "ORDER_DEFAULT"
        or (node.get("function_name") in LIST_SORT_FUNCTIONS and len(node["arguments"]) < 2)
        for node in nodes
    )


@pytest.mark.parametrize("path", SQL_PATHS)
def test_file_binds_against_its_header(binder, path):
    samples, header = require_samples(binder, path), read_header(path)
    errors = list(find_placeholder_errors(header, load_view(path).template))
    errors = errors or find_binding_errors(header, samples, binder)
    assert not errors, "\n".join([f"The header of sql/{path}.sql is wrong.", *errors])


@pytest.mark.parametrize("path", SQL_PATHS)
def test_every_sort_states_its_direction(binder, path):
    # The placeholders are substituted, so a key that is a placeholder must carry its direction.
    for query in map(binder.render_query, require_samples(binder, path)):
        assert count_default_directions(binder.connection, query) == 0, (
            f"Add asc or desc to each ORDER BY key and list_sort of sql/{path}.sql:\n{query}"
        )


@pytest.mark.parametrize("path", [path for path in SQL_PATHS if not path.endswith(".duckdb")])
def test_portable_file_transpiles_to_postgres_and_spark(path):
    query = sqlglot.parse_one(load_view(path).template.replace("$", "input_"), read="duckdb")
    assert not list(query.find_all(exp.Anonymous, exp.Lambda, exp.Columns))
    assert not [join for join in query.find_all(exp.Join) if join.kind in ("ANTI", "SEMI")]
    for dialect in ("postgres", "spark"):
        assert query.sql(dialect, unsupported_level=sqlglot.ErrorLevel.RAISE)


def test_package_references_exactly_the_existing_files():
    source = "".join(file.read_text("utf-8") for file in (ROOT / "ppdm_duck").rglob("*.py"))
    assert set(re.findall(r'"(\w+/[\w./]+)"', source)) == set(SQL_PATHS)


def test_header_is_parsed_across_continuation_lines():
    header = parse_header(
        "-- Purpose.\n-- Inputs: lines(basket,\n--   item, *), table(),\n--   min_count\n"
        "-- Output: *,\n--   codes; one row per basket\nselect 1"
    )
    inputs = {"lines": ["basket", "item", "*"], "table": [], "min_count": None}
    assert header == Header(inputs, ["*", "codes"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("-- Purpose.\nselect 1\n", "Start the file"),
        ("-- Inputs: none\n-- Output: item; one row\n", "Start the file"),
        ("-- Purpose.\n-- Inputs: $seed\n-- Output: item; one row\n", "Write the input"),
        ("-- Purpose.\n-- Inputs: lines(*, item)\n-- Output: item; one row\n", "Write the input"),
        ("-- Purpose.\n-- Inputs: seed, seed\n-- Output: item; one row\n", "only once"),
        ("-- Purpose.\n-- Inputs: none\n-- Output: item\n", "Write the output"),
    ],
)
def test_malformed_header_is_rejected(text, message):
    with pytest.raises(HeaderError, match=message):
        parse_header(text)


def test_missing_and_unused_placeholders_are_reported():
    missing, unused = find_placeholder_errors(Header({"seed": None}, ["*"]), "from $lines")
    assert missing == "Add `lines` to Inputs."
    assert unused.startswith("Remove `seed` from Inputs")


@pytest.mark.parametrize(
    ("inputs", "output", "message"),
    [
        ("lines(basket), limit", "basket, size", 'Add the column that is read .*"item"'),
        ("lines(basket, *), limit", "basket, size", 'Add the column that is read .*"item"'),
        ("lines(basket, item, code), limit", "basket, size", "Remove code from the input `lines`"),
        ("lines, limit", "basket, size", "`lines` is a table"),
        ("lines(basket, item), limit()", "basket, size", "`limit` is not a table"),
        ("lines(basket, item), limit", "basket, size, item", "Correct Output: .* basket, size"),
        ("lines(basket, item), limit", "size, basket", "Correct Output"),
        ("lines(basket, item), limit", "basket", "Correct Output"),
        ("lines(basket, item), limit", "*, item", "Correct Output"),
    ],
)
def test_wrong_header_is_reported(binder, inputs, output, message):
    sample = Sample(
        "select basket, count(item) as size from $lines group by basket limit $limit",
        {"lines": (("basket", "BIGINT"), ("item", "VARCHAR"))},
        {"limit": "5"},
    )
    header = parse_header(f"-- Purpose.\n-- Inputs: {inputs}\n-- Output: {output}; any rows\n")
    [error] = find_binding_errors(header, [sample], binder)
    assert re.match(message, error)


def test_passed_on_columns_need_a_wildcard(binder):
    sample = Sample("select * from $lines", {"lines": (("basket", "INT"), ("item", "INT"))}, {})
    header = Header({"lines": ["*"]}, ["*"])
    assert find_binding_errors(header, [sample], binder) == []
    [error] = find_binding_errors(replace(header, inputs={"lines": ["item"]}), [sample], binder)
    assert error.startswith("Add the columns that are passed on")


@pytest.mark.parametrize(
    ("query", "expected_count"),
    [
        ("from lines order by basket desc, item", 1),
        ("select rank() over (order by item), list(item order by item) from lines", 2),
        ("select list_sort(items) from baskets", 1),
        ("select list_sort(items, 'asc') from baskets order by basket asc", 0),
    ],
)
def test_default_directions_are_counted(binder, query, expected_count):
    assert count_default_directions(binder.connection, query) == expected_count
