"""The reader for a SQL macro's table argument: the name of a table, view or file."""

import glob
import re
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import polars as pl

from ppdm_duck.engine.steps import Sql, Step, quote_identifier, quote_literal
from ppdm_duck.errors import DataError, OptionError
from ppdm_duck.io import paths
from ppdm_duck.io.columns import BASKET, ITEM, match_column_names
from ppdm_duck.io.delimited import DelimitedFile, open_delimited
from ppdm_duck.io.formulas import ESCAPED_FORMULA
from ppdm_duck.io.multifile import check_has_columns, check_parquet_schemas
from ppdm_duck.io.text import INTEGER_PATTERN

_FILE_NAME = re.compile(
    r"(?i)\.(csv|tsv|parquet|json|jsonl|ndjson|xlsx|avro|arrow|db|ddb|duckdb)(\.gz|\.zst)?(\?.*)?$"
)
# Numeric-looking identifiers: leading zeros, or more digits than a double holds.
_IDENTIFIER_PATTERN = r"^\s*[+-]?(0[0-9x]|[0-9]{16,}\s*$)"
_FIXED_KEY_NAMES = (BASKET, ITEM, "parent", "itemset", "antecedent", "consequent")


def is_file_name(name: str) -> bool:
    """Return whether DuckDB takes `name` for a file."""
    return bool(_FILE_NAME.search(name))


def read_named_table(name: str, key_names: Sequence[str] = ()) -> Step:
    """Return the rows of the table, view or file `name`. `key_names` are its ids and items."""
    if extension := _FILE_NAME.search(name):
        files, file_format = _find_local_files(name), extension[1].lower()
        key_names = [*key_names, *_FIXED_KEY_NAMES]
        with paths.translate_read_errors(files):
            if files and file_format in ("csv", "tsv"):
                return Step("file", "$query", {"query": Sql(_build_csv_query(files, key_names))})
            if len(files) > 1 and file_format == "parquet":
                check_parquet_schemas(files, key_names)
        # Unquoted, `plain.csv` is the table or the Python variable `csv`, if there is one.
        name = quote_identifier(name)
    return Step("table", "from query_table($name)", {"name": name})


def _find_local_files(pattern: str) -> list[Path]:
    try:
        files = paths.find_files(pattern)
    except DataError, OptionError:  # DuckDB resolves a URL, and reports a missing file.
        return []
    return paths.expand_paths(files)


def _build_csv_query(files: list[Path], key_names: Sequence[str]) -> str:
    queries, required = [], None
    for path in files:
        status = path.stat()
        version = (status.st_ino, status.st_size, status.st_mtime_ns)
        names, query = _plan_file(path.absolute(), version, tuple(key_names))
        required = required or names
        check_has_columns(path, names, files[0], required)
        queries.append(query)
    return " union all by name ".join(queries)


@lru_cache(maxsize=1024)  # DuckDB calls the planner more than once for each query.
def _plan_file(
    path: Path, version: tuple[int, ...], key_names: tuple[str, ...]
) -> tuple[list[str], str]:
    """Return a file's column names and its query. `version` is only part of the cache key."""
    with open_delimited(path, key_names) as file:
        return list(file.get_column_names().values()), _build_file_query(file, key_names)


def _build_file_query(file: DelimitedFile, key_names: Sequence[str]) -> str:
    """Return a query that guesses a column's type only where no value can change by that."""
    names = file.get_column_names()
    if not names:
        raise DataError(f"{file.path} has no header. Put the column names on its first line.")
    results = _scan_columns(file, key_names)
    text_types, replacements = [], []
    for name, (is_text, has_formulas) in zip(names.values(), results, strict=True):
        if is_text or has_formulas:
            text_types.append(f"{quote_literal(name)}: 'varchar'")
        if has_formulas:
            column = quote_identifier(name)
            unescaped = f"regexp_replace({column}, {quote_literal(ESCAPED_FORMULA)}, '\\1')"
            replacements.append(f"{unescaped} as {column}")
    options = {
        "header": "true",
        "skip": len(file.title_rows),
        "delim": quote_literal(file.delimiter + " " * file.has_padded_fields),
        "quote": quote_literal('"'),
        "escape": quote_literal('"'),
        "comment": "''",
        "names": quote_literal(
            [name or f"column{index}" for index, name in enumerate(file.header)]
        ),
    }
    if text_types:
        options["types"] = f"{{{', '.join(text_types)}}}"
    arguments = ", ".join(f"{option} = {value}" for option, value in options.items())
    columns = f"* replace ({', '.join(replacements)})" if replacements else "*"
    return (
        f"select {columns} from read_csv({quote_literal(glob.escape(str(file.path)))}, {arguments})"
    )


def _scan_columns(file: DelimitedFile, key_names: Sequence[str]) -> list[list[bool]]:
    """Return whether each named column needs to be text, and whether it has escaped formulas.

    Raises `DataError` for a second header, or for data above the first.
    """
    columns = {quote_identifier(key): name for key, name in file.get_column_names().items()}
    name_pattern = quote_literal(rf"(?i)^\W*({'|'.join(map(re.escape, columns.values()))})\W*$")
    has_name = (f"regexp_matches({column}, {name_pattern})" for column in list(columns)[:2])
    aggregates = [f"bool_or({' or '.join(has_name)})"]
    for column, name in columns.items():
        # Testing the first character avoids the regular expression for most values.
        needs_text = (
            f"not regexp_matches({column}, {quote_literal(INTEGER_PATTERN)})"
            if match_column_names(name, key_names)
            else f"if(ascii({column}) <= ascii('0') or strlen({column}) > 15, "
            f"regexp_matches({column}, {quote_literal(_IDENTIFIER_PATTERN)}), false)"
        )
        is_escaped = (
            f"if(starts_with({column}, chr(39)), "
            f"regexp_matches({column}, {quote_literal(ESCAPED_FORMULA)}), false)"
        )
        aggregates.append(f"[bool_or({needs_text}), bool_or({is_escaped})]")
    body = file.body
    [(may_repeat_header, *results)] = body.aggregate(", ".join(aggregates)).fetchall()
    rows: pl.LazyFrame = body.select(*columns).pl(lazy=True)
    file.check_title_rows(rows)
    if may_repeat_header and (is_header := file.find_repeated_headers(rows)) is not None:
        raise file.build_second_header_error(rows.filter(is_header).collect().row(0, named=True))
    return results
