"""Basket keys and fingerprints that do not depend on column types, row order or library versions.

Saved ledgers contain this text form and its hashes, so changing it needs a new ledger version.
"""

from collections.abc import Iterable
from typing import Any

import polars as pl

from ppdm_duck.engine.session import open_session
from ppdm_duck.engine.steps import Step, create_frame_step
from ppdm_duck.identity import convert_to_text, normalize_text
from ppdm_duck.io.source import Source

_TIMESTAMP_PATTERN = (
    r"^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d:\d\d(?:\.\d*[1-9])?)(?:\.?0*)(?:Z|\+00:?(?:00)?)?$"
)


def compute_basket_keys(rows: pl.DataFrame, id_columns: list[str]) -> pl.Series:
    """Return the `key` of each row's basket: its `id_columns` as one string."""
    return rows.select(
        key=_join_with_lengths(convert_to_stable_text(rows[name]) for name in id_columns)
    ).to_series()


def compute_fingerprints(source: Source, kept_columns: list[str]) -> pl.DataFrame:
    """Return each basket's `key`, and the `fingerprint` of its items and `kept_columns`."""
    rows = source.with_rows(source.scan_rows().collect()).canonical_rows
    assert rows is not None
    values = (
        _strip_trailing_zeros(convert_to_stable_text(rows[name]))
        for name in sorted(kept_columns, key=str.lower)
    )
    lines = rows.select(
        compute_basket_keys(rows, source.columns.basket_columns),
        line=_join_with_lengths([convert_to_stable_text(rows[source.item_column]), *values]),
    )
    contents = lines.group_by("key").agg(pl.col("line").sort().str.join(""))
    query = "select key, md5(line) as fingerprint from $contents"
    with open_session("Fingerprinting") as session:
        return session.fetch_frame(
            Step("fingerprints", query, {"contents": create_frame_step(contents)})
        )


def convert_to_stable_text(column: pl.Series) -> pl.Series:
    """Return `column` as text in which `7`, `7.0` and `"7"` are equal and lists are sorted."""
    return (
        column.to_frame()
        .select(_build_text_expression(pl.first(), column.dtype))
        .to_series()
        .alias(column.name)
    )


def _build_text_expression(value: pl.Expr, dtype: Any) -> pl.Expr:
    match dtype:
        case pl.List(inner=inner) | pl.Array(inner=inner):
            elements = value.cast(pl.List(inner)).list.eval(
                _join_with_lengths([_build_text_expression(pl.element(), inner)])
            )
            return elements.list.sort().list.join("")
        case pl.Struct(fields=fields):
            return _join_with_lengths(
                _build_text_expression(value.struct.field(field.name), field.dtype)
                for field in fields
            )
        case pl.Binary():
            return value.bin.encode("hex")
        case pl.Duration():
            nanoseconds = (value.to_physical() % 1000).abs() * (dtype.time_unit == "ns")
            remainder = pl.when(nanoseconds > 0).then(pl.format("+{}ns", nanoseconds))
            return value.dt.total_microseconds().cast(pl.String) + remainder.fill_null("")
        case pl.Time():
            return normalize_text(convert_to_text(value, dtype))
    text = value.cast(pl.String)
    if dtype.is_integer():
        return text
    return text.str.replace(r"^(-?\d+)\.0+$", "$1").str.replace(_TIMESTAMP_PATTERN, "$1 $2")


def _strip_trailing_zeros(text: pl.Series) -> pl.Series:
    """Convert 2.50 to 2.5. This suits a kept value such as a price, but not an id or an item."""
    return text.str.replace(r"^(-?\d+\.\d*[1-9])0+$", "$1")


def _join_with_lengths(texts: Iterable[pl.Series | pl.Expr]) -> pl.Expr:
    """Concatenate `texts` with length prefixes, so that different lists give different strings."""
    parts = (pl.lit(text) if isinstance(text, pl.Series) else text for text in texts)
    return pl.concat_str(
        (part.str.len_bytes().cast(pl.String) + ":" + part).fill_null("-") for part in parts
    )
