"""A remote input table, normalized to the columns that the steps read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import polars as pl

from ppdm_duck.backends.base import SanitizedTable
from ppdm_duck.backends.column_checks import plan_column_checks
from ppdm_duck.backends.dialect_rewrites import TO_UTC_TEXT
from ppdm_duck.backends.representatives import PatternItems, build_item_mapping, build_value_mapping
from ppdm_duck.backends.warehouse import ColumnType, get_sql_type
from ppdm_duck.counting.baskets import Baskets
from ppdm_duck.counting.tables import Table
from ppdm_duck.engine.steps import (
    Sql,
    Step,
    create_frame_step,
    load_materialized,
    load_view,
    quote_identifier,
    quote_literal,
)
from ppdm_duck.errors import DataError, OptionError
from ppdm_duck.hiding.pipeline import Pipeline
from ppdm_duck.io.columns import (
    UNKNOWN_COLUMN,
    ColumnOptions,
    match_column_names,
    resolve_column_name,
)
from ppdm_duck.side_channels.options import ColumnRewriteOptions

# DuckDB quotes a value in a struct's text if it contains one of these characters.
_QUOTED_IN_STRUCTS = ",:='\"\\()[]{}"
_ASCII_SPACES = " \t\n\r\v\f"


@dataclass(frozen=True, eq=False)
class TableScanStep(Step):
    """A scan of the columns `names` of an input table, which only its warehouse can run."""

    table: Any = field(kw_only=True, repr=False)
    names: Sequence[str] = field(kw_only=True)


@dataclass(frozen=True)
class RemoteBaskets(Baskets):
    """Baskets that stay in a warehouse."""

    item_type: Any = pl.String

    @cached_property
    def item_type_source(self) -> Step:
        """An empty step with the type of `item`."""
        return create_frame_step(pl.DataFrame(schema={"item": self.item_type}))

    def cast_items_like(self, other: Baskets) -> Baskets:
        """Return these baskets uncast, or raise `DataError` if `other` has another item type."""
        assert isinstance(other, RemoteBaskets)
        types = {self.item_type, other.item_type}
        if len(types) > 1 and not all(dtype.is_integer() for dtype in types):
            raise DataError(
                f"The items are {other.item_type} in the original and {self.item_type} in the "
                "release. Cast one column to the type of the other."
            )
        return self


@dataclass(frozen=True, kw_only=True)
class RemoteTable(Table):
    """An `InputTable` in a warehouse.

    Its cells have `basket`, `item`, each input column as `column_N`, and `text_N` for each column
    that is compared as text.
    """

    source: Any = field(repr=False)  # what the user passed: a table, a frame or a name
    columns: ColumnOptions
    types: Mapping[str, ColumnType]

    @cached_property
    def baskets(self) -> RemoteBaskets:
        """The `basket` and `item` of each row."""
        lines = Step("lines", "select basket, item from $cells", {"cells": self.cells})
        item_type = self.types[self.columns.item_columns[0]].dtype or pl.String
        return RemoteBaskets(lines, self.problems, item_type)

    @property
    def table(self) -> RemoteTable:
        """This table, as `InputTable` requires."""
        return self

    @property
    def has_history(self) -> bool:
        """False, as a warehouse has no ledger."""
        return False

    def apply_edits(self, pipeline: Pipeline, rewrites: ColumnRewriteOptions) -> SanitizedTable:
        """Return the steps that delete the victims. A warehouse supports no `rewrites`."""
        # Materialized, so that the published rows are exactly the verified rows.
        cells = load_materialized(
            "hiding/edits/delete_victims", rows=self.cells, edits=pipeline.edits
        )
        table = replace(self, cells=cells, problems=())
        return SanitizedTable(table, cells, *plan_column_checks(self, pipeline))

    def get_column_sql(self, name: str) -> str:
        """Return the column of `cells` that has the input column `name` in a Polars type."""
        name = resolve_column_name(name, list(self.types))
        return (
            "item"
            if name == self.columns.item_columns[0]
            else _get_comparable_alias(name, self.types)
        )

    def get_raw_column_sql(self, name: str) -> str:
        """Return the column of `cells` that has the input column `name` in its own type."""
        return _get_raw_alias(name, self.types)

    def add_withheld_columns(self, original: RemoteTable, names: Sequence[str]) -> RemoteTable:
        """Return this release with any missing basket-level columns `names` from `original`."""
        resolved_names = (resolve_column_name(name, list(original.types)) for name in names)
        if not (
            withheld := {
                name: original.types[name] for name in resolved_names if name not in self.types
            }
        ):
            return self
        types = {**self.types, **withheld}
        aliases = {name: _get_comparable_alias(name, types) for name in withheld}
        keys = {name: f"key_{index}" for index, name in enumerate(self.columns.basket_columns)}
        select_list = [
            *(f"{original._get_join_key(name)} as {key}" for name, key in keys.items()),
            *(f"{original.get_column_sql(name)} as {alias}" for name, alias in aliases.items()),
        ]
        equalities = (
            f"original.{key} = released.{self._get_join_key(name)}" for name, key in keys.items()
        )
        cells = load_view(
            "backends/add_withheld_columns",
            released_cells=self.cells,
            original_cells=original.cells,
            original_select_list=Sql(", ".join(select_list)),
            is_same_basket=Sql(" and ".join(equalities)),
            withheld_select_list=Sql(", ".join(f"original.{alias}" for alias in aliases.values())),
        )
        columns = replace(self.columns, private=list(withheld))
        return replace(self, cells=cells, columns=columns, types=types)

    def _get_join_key(self, name: str) -> str:
        """Return the column to join on: the raw one if tables can have other representatives."""
        return (
            self.get_raw_column_sql(name)
            if self.types[name].may_have_variants
            else self.get_column_sql(name)
        )

    @property
    def release_select_list(self) -> str:
        """The select list of a release. Enums become text, as their type lists deleted values."""
        expressions = {
            name: self.get_column_sql(name)
            if column_type.is_enum
            else self.get_raw_column_sql(name)
            for name, column_type in self.types.items()
            if name not in self.columns.withheld_columns
        }
        return ", ".join(f"{sql} as {quote_identifier(name)}" for name, sql in expressions.items())

    def restore_basket_ids(self, rows: Step) -> Step:
        """Return `rows` with a composite basket id converted from text to a struct."""
        if len(self.columns.basket_columns) == 1:
            return rows
        fields = ", ".join(
            f"{quote_identifier(name)} {get_sql_type(self.types[name].dtype or pl.String)}"
            for name in self.columns.basket_columns
        )
        inputs = {"rows": rows, "struct": Sql(f"struct({fields})")}
        template = "select * replace (cast(basket as $struct) as basket) from $rows"
        return Step("basket_ids", template, inputs, is_portable=False)


def open_remote_table(
    table: Any,
    column_types: Mapping[str, ColumnType],
    columns: ColumnOptions,
    patterns: PatternItems | None = None,
) -> RemoteTable:
    """Validate `columns` against `column_types`, and return the steps that read `table`.

    `patterns` are the items that the job will look up in the table.
    """
    if columns.layout not in (None, "rows") or not columns.basket_columns:
        raise OptionError(
            "A warehouse requires layout='rows' and a basket column; got "
            f"layout={columns.layout!r}, basket={columns.basket!r}. Unnest or explode the table "
            "to one row per basket and item."
        )
    if match_column_names(UNKNOWN_COLUMN, column_types):
        raise DataError(
            f"The table has the column {UNKNOWN_COLUMN!r}, so it is a blocked release, which a "
            "warehouse cannot read. Use a local copy."
        )
    basket_columns, item_columns, kept_columns, private_columns = (
        list(dict.fromkeys(resolve_column_name(name, list(column_types)) for name in names))
        for names in (
            columns.basket_columns,
            columns.item_columns,
            columns.kept_columns,
            columns.withheld_columns,
        )
    )
    for name in basket_columns + item_columns:
        if column_types[name].is_nested:
            raise DataError(
                f'The column "{name}" contains lists or structs, but a warehouse needs one row per '
                "basket and item. Unnest or explode it."
            )
    kept_columns = [name for name in kept_columns if name not in basket_columns + item_columns]
    columns = ColumnOptions(basket_columns, item_columns, "rows", kept_columns, private_columns)
    types = {
        name: column_type
        for name, column_type in column_types.items()
        if name in columns.all_columns
    }
    scan = TableScanStep("table_scan", "", table=table, names=list(types))
    select_list = [_get_raw_alias(name, types) for name in types]
    select_list += [
        _get_comparable_alias(name, types)
        for name in types
        if name != item_columns[0] and _is_text(types[name])
    ]
    cells = load_view(
        "backends/cells",
        table=_add_text_columns(scan, types, item_columns[0], patterns),
        select_list=Sql(", ".join(select_list)),
        basket_expression=Sql(_build_basket_id_sql(basket_columns, types)),
        item_expression=Sql(_get_comparable_alias(item_columns[0], types)),
    )
    problems = tuple(
        load_view(
            "counting/checks/null_baskets",
            table=scan,
            name=name,
            column=Sql(_get_raw_alias(name, types)),
        )
        for name in basket_columns
    )
    return RemoteTable(cells, problems, source=table, columns=columns, types=types)


def _add_text_columns(
    scan: Step, types: Mapping[str, ColumnType], item_name: str, patterns: PatternItems | None
) -> Step:
    """Add `text_N` for each column that is compared as text. Equal values get equal texts."""
    rows = scan
    for name, column_type in types.items():
        if not _is_text(column_type):
            continue
        column = _get_raw_alias(name, types)
        value = f"{TO_UTC_TEXT}({column})" if column_type.may_be_timestamp else column
        text = f"cast({value} as varchar)"  # which also drops the column's collation
        inputs = {
            "rows": rows,
            "column_text": Sql(text),
            "alias": Sql(_get_comparable_alias(name, types)),
        }
        if not column_type.may_have_variants:
            rows = load_view("backends/add_text_column", **inputs)
            continue
        mapping = (
            build_item_mapping(scan, column, text, name, patterns)
            if name == item_name and patterns is not None
            else build_value_mapping(scan, column, text)
        )
        rows = load_view("backends/add_representative_column", representatives=mapping, **inputs)
    return rows


def _is_text(column_type: ColumnType) -> bool:
    return column_type.dtype in (None, pl.String)


def _get_raw_alias(name: str, types: Mapping[str, ColumnType]) -> str:
    return f"column_{list(types).index(name)}"


def _get_comparable_alias(name: str, types: Mapping[str, ColumnType]) -> str:
    return (
        f"text_{list(types).index(name)}" if _is_text(types[name]) else _get_raw_alias(name, types)
    )


def _build_basket_id_sql(names: list[str], types: Mapping[str, ColumnType]) -> str:
    """Return SQL for the basket id. A composite id is formatted like a DuckDB struct.

    Tie-breakers hash this text, so every engine then makes the same edits.
    """
    if len(names) == 1:
        return _get_comparable_alias(names[0], types)
    texts = {name: f"cast({_get_comparable_alias(name, types)} as varchar)" for name in names}
    fields = (
        f"{_build_quoted_sql(quote_literal(name))} || ': ' || {_build_struct_value_sql(text)}"
        for name, text in texts.items()
    )
    return "'{' || " + " || ', ' || ".join(fields) + " || '}'"


def _build_struct_value_sql(text: str) -> str:
    """Return SQL that quotes the expression `text` where DuckDB would inside a struct."""
    return (
        f"case when translate({text}, {quote_literal(_QUOTED_IN_STRUCTS)}, '') <> {text} "
        f"or trim({text}, {quote_literal(_ASCII_SPACES)}) <> {text} "
        f"or upper({text}) in ('', 'NULL') then {_build_quoted_sql(text)} else {text} end"
    )


def _build_quoted_sql(text: str) -> str:
    return rf"'''' || replace(replace({text}, '\', '\\'), '''', '\''') || ''''"
