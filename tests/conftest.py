"""A fixture for each interface, as `call(function, *tables, **options)` on Polars frames."""

import re
import sys

import duckdb
import polars as pl
import pytest

import ppdm_duck as ppdm
from ppdm_duck.engine.steps import quote_literal
from ppdm_duck.io.patterns import read_patterns
from ppdm_duck.surfaces import cli
from tests.helpers.postgres import cluster, database  # noqa: F401
from tests.helpers.spark import spark  # noqa: F401


def _get_result_table(result):
    if isinstance(result, ppdm.Release):
        return result.data
    return result.secrets if isinstance(result, ppdm.Audit) else result


def _create_caller(convert_input, convert_result):
    def call(function, data, *tables, **options):
        return convert_result(
            _get_result_table(getattr(ppdm, function)(convert_input(data), *tables, **options))
        )

    return call


def _call_lazy_namespace(function, data, *tables, **options):
    return _get_result_table(getattr(data.lazy().ppdm, function)(*tables, **options)).collect()


def _convert_to_frame(table):
    return table if isinstance(table, pl.DataFrame) else read_patterns(table)


@pytest.fixture
def connection():
    with duckdb.connect() as connection:
        yield ppdm.register(connection)


@pytest.fixture
def in_python():
    return _create_caller(lambda data: data, lambda result: result)


@pytest.fixture
def in_lazy():
    return _call_lazy_namespace


@pytest.fixture
def in_pandas():
    return _create_caller(pl.DataFrame.to_pandas, pl.from_pandas)


@pytest.fixture
def in_arrow():
    return _create_caller(pl.DataFrame.to_arrow, pl.from_arrow)


@pytest.fixture
def in_relation(connection):
    return _create_caller(
        lambda data: connection.from_arrow(data.to_arrow()), lambda rows: rows.pl()
    )


@pytest.fixture
def in_sql(connection):
    def call(function, *tables, **options):
        # Steps have these names too, which tests that they shadow no table.
        names = ["baskets", "counts", "lines"][: len(tables)]
        for name, table in zip(names, tables, strict=True):
            connection.register(name, _convert_to_frame(table).to_arrow())
        named_arguments = [f'"{name}" := {quote_literal(value)}' for name, value in options.items()]
        try:
            arguments = ", ".join([*map(quote_literal, names), *named_arguments])
            return connection.sql(f"from ppdm_{function}({arguments})").pl()
        except duckdb.Error as error:
            name, message = re.findall(r"(?=\b(\w*Error): (.*))", str(error))[-1]
            raise getattr(ppdm, name, ppdm.PpdmError)(message) from None

    return call


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run `ppdm` in an empty directory, and return its exit status, stdout and stderr."""
    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["ppdm", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit_info:
            cli.main()
        return exit_info.value.code, *capsys.readouterr()

    return call


@pytest.fixture
def in_cli(run):
    def call(function, *tables, **options):
        files = [f"{index}.parquet" for index in range(len(tables))]
        for file, table in zip(files, tables, strict=True):
            _convert_to_frame(table).write_parquet(file)
        if len(tables) > 1:
            files.insert(-1, "--patterns" if function == "support" else "--secrets")
        flags = [
            f"--{name.replace('_', '-')}={value}"
            for name, values in options.items()
            for value in (values if isinstance(values, list) else [values])
        ]
        flags += ["--force"] * (function == "hide")
        status, _, error = run(function.replace("_", "-"), *files, *flags, "--out", "out.parquet")
        if status == 2:
            raise ppdm.PpdmError(error)
        return pl.read_parquet("out.parquet")

    return call


@pytest.fixture(params=["python", "lazy", "sql", "cli"])
def surface(request):
    return request.getfixturevalue(f"in_{request.param}")


@pytest.fixture(params=["python", "lazy", "pandas", "arrow", "relation", "sql", "cli"])
def any_kind(request):
    return request.getfixturevalue(f"in_{request.param}")
