"""The reader for rules with their measures."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from ppdm_duck.errors import DataError
from ppdm_duck.io import dataframes, paths
from ppdm_duck.io.columns import match_column_names
from ppdm_duck.io.mined_patterns import read_mined_patterns
from ppdm_duck.io.patterns import read_patterns
from ppdm_duck.rule import Rule

RULE_SIDES = ("antecedent", "consequent")


def read_rule_columns(rules: Any, measures: Sequence[str] = ()) -> pl.DataFrame:
    """Read both sides, and `measures` as floats, from a table, files or a list of rules."""
    if paths.is_paths(rules):
        rules = read_mined_patterns(rules)
    elif isinstance(rules, Rule | list | tuple):
        rules = read_patterns(rules)
    names = dataframes.get_column_names(rules)
    # mlxtend names the sides in the plural.
    matches_by_name = {
        name: match_column_names(name, names) or match_column_names(f"{name}s", names)
        for name in RULE_SIDES
    }
    matches_by_name |= {name: match_column_names(name, names) for name in measures}
    for name, matches in matches_by_name.items():
        if not matches:
            raise DataError(
                f'The rules have no column "{name}". Pass them as `rules` or `evaluate` gives '
                "them, with any other measure that you need named in measures."
            )
    rows = dataframes.convert_to_polars(
        rules, list(dict.fromkeys(matches[0] for matches in matches_by_name.values()))
    )
    sides = read_patterns(
        pl.DataFrame({name: rows[matches_by_name[name][0]] for name in RULE_SIDES})
    )
    sides = sides.with_columns(pl.selectors.array().arr.to_list())
    return sides.with_columns(
        **{name: _cast_to_float(rows[matches_by_name[name][0]]) for name in measures}
    )


def _cast_to_float(column: pl.Series) -> pl.Series:
    try:
        return column.cast(pl.Float64).fill_nan(None)
    except pl.exceptions.PolarsError:
        raise DataError(
            f'The column "{column.name}" of the rules does not hold numbers. Name a measure, and '
            "write its values with a decimal point."
        ) from None
