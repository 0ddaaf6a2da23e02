"""Readers for secrets and other patterns, which return a frame of itemsets or rules."""

from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Any
from uuid import UUID

import polars as pl

from ppdm_duck.errors import SecretError
from ppdm_duck.identity import convert_lists_to_text
from ppdm_duck.io import dataframes, paths, text
from ppdm_duck.io.columns import (
    BASKET,
    ITEM,
    ColumnOptions,
    match_column_names,
    resolve_column_name,
)
from ppdm_duck.io.multifile import concat_files
from ppdm_duck.io.source_reader import open_source
from ppdm_duck.rule import Rule

PATTERN_COLUMNS = ("itemset", "antecedent", "consequent")


def read_patterns(patterns: Any) -> pl.DataFrame:
    """Read a list, table or file of patterns. Each row has an itemset or a rule's two sides."""
    if paths.is_paths(patterns) and not isinstance(patterns, list | tuple):
        files = paths.expand_secret_paths(patterns, '[["a", "b"]], or [ppdm.Rule(["a"], ["b"])]')
        with paths.translate_read_errors(files):
            return concat_files(files, _read_file)
    if isinstance(patterns, Rule):
        return _convert_pattern_list([patterns])
    if isinstance(patterns, Sequence | set | frozenset | pl.Series):
        return _convert_pattern_list(list(patterns))
    return _read_table(patterns)


def read_itemsets(patterns: Any) -> pl.Series:
    """Return each pattern as one list of items, with a rule's sides concatenated."""
    rows = read_patterns(patterns)
    sides = [pl.col(name).fill_null([]) for name in rows.columns]
    return rows.select(pl.concat_list(sides)).to_series()


def read_protected_itemsets(protect: Any) -> list[list[str]]:
    """Return each item and pattern of the option `protect` as an itemset of text."""
    patterns = [] if protect is None else protect
    if isinstance(patterns, str | list | tuple | set):
        entries = [patterns] if isinstance(patterns, str) else patterns
        patterns = [entry if _is_pattern(entry) else [entry] for entry in entries]
    return convert_lists_to_text(read_itemsets(patterns)).to_list()


def _is_pattern(entry: object) -> bool:
    return isinstance(entry, Rule | Iterable) and not isinstance(entry, str)


def read_victims(edits: Any) -> pl.DataFrame:
    """Return the `basket` and `item` columns of a table or file of edits."""
    rows = open_source(edits, ColumnOptions()).scan_rows().collect()
    return rows.select(
        rows[resolve_column_name(name, rows.columns)].alias(name) for name in (BASKET, ITEM)
    )


def _convert_pattern_list(patterns: list[Any]) -> pl.DataFrame:
    rows = [
        (None, _convert_itemset(pattern.antecedent), _convert_itemset(pattern.consequent))
        if isinstance(pattern, Rule)
        else (_convert_itemset(pattern), None, None)
        for pattern in patterns
    ]
    try:
        items = pl.Series([item for row in rows for side in row for item in side or ()])
        dtype = pl.List(pl.String if items.dtype == pl.Null else items.dtype)
        return pl.DataFrame(rows, schema=dict.fromkeys(PATTERN_COLUMNS, dtype), orient="row")
    except TypeError, pl.exceptions.PolarsError:
        raise SecretError(
            "The patterns mix items of different types. Give them all in the item column's type."
        ) from None


def _convert_itemset(itemset: Collection[Any]) -> list[Any]:
    if isinstance(itemset, str | bytes) or not isinstance(itemset, Iterable):
        raise SecretError(
            "A pattern is a list of items, and so is each side of a rule, but got a bare item. "
            'Write [["a", "b"]] for one itemset, or [ppdm.Rule(["a"], ["b"])] for one rule.'
        )
    return [str(item) if isinstance(item, UUID) else item for item in itemset]


def _read_table(table: Any) -> pl.DataFrame:
    renames = _match_pattern_columns(dataframes.get_column_names(table))
    rows = dataframes.convert_to_polars(table, list(renames)).rename(renames)
    if not all(isinstance(dtype, pl.List | pl.Array) for dtype in rows.dtypes):
        raise SecretError("The table of patterns has bare items. Put each side's items in a list.")
    return rows


def _read_file(file: Path) -> pl.DataFrame:
    if paths.is_parquet(file):
        return _read_table(pl.scan_parquet(file, glob=False))
    rows = text.read_table(file, PATTERN_COLUMNS)
    renames = _match_pattern_columns(rows.columns)
    return pl.DataFrame(
        {name: text.parse_json_lists(rows[source_name]) for source_name, name in renames.items()}
    )


def _match_pattern_columns(names: list[str]) -> dict[str, str]:
    """Map each of `names` that matches one of `PATTERN_COLUMNS` to that standard name."""
    renames = {
        source_name: name
        for name in PATTERN_COLUMNS
        for source_name in match_column_names(name, names)[:1]
    }
    if "itemset" not in renames.values() and len(renames) < 2:
        raise SecretError(
            'A table of patterns needs a column "itemset", or columns "antecedent" and '
            '"consequent". Rename the columns, or pass a list of itemsets.'
        )
    return renames
