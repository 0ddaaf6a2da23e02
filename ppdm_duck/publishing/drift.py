"""Drift: column types and spellings that change between the runs of one ledger.

Harmless changes of type are reconciled. Changes of spelling are rejected: a respelled id would
publish a basket a second time, and a respelled item would match no secret.
"""

from contextlib import suppress
from typing import Any

import polars as pl

from ppdm_duck.errors import LedgerError
from ppdm_duck.identity import convert_lists_to_text, convert_to_text, normalize_text
from ppdm_duck.io.columns import match_column_names
from ppdm_duck.io.patterns import read_itemsets
from ppdm_duck.io.source import Source
from ppdm_duck.publishing.fingerprints import compute_basket_keys, convert_to_stable_text

# Ids count as respelled if at least this fraction of the colliding baskets have matching items.
# Case-sensitive ids can collide by chance, but then their items differ.
_MIN_MATCHING_FRACTION = 0.5


def check_id_types(published: pl.DataFrame, rows: pl.DataFrame, id_columns: list[str]) -> None:
    """Reject a new type of id column that changes the text of the published ids."""
    for name in id_columns:
        ids, dtype = published[name], rows[name].dtype
        with suppress(pl.exceptions.PolarsError):
            if (
                ids.dtype != dtype
                and (
                    convert_to_stable_text(convert_values(ids, dtype))
                    != convert_to_stable_text(ids)
                ).any()
            ):
                raise _create_type_error(name, ids.dtype, dtype, "published ids")


def check_id_spellings(removed: Source, added: Source) -> None:
    """Reject new baskets that are published ones under another spelling of their ids.

    Args:
        removed: The published baskets whose ids the source no longer has.
        added: The baskets of the source whose ids were never published.
    """
    pairs = _normalize_baskets(removed).join(_normalize_baskets(added), "key", suffix="_added")
    is_same_basket = pairs["items"].list.set_difference(pairs["items_added"]).list.len() == 0
    if pairs.height and is_same_basket.sum() >= _MIN_MATCHING_FRACTION * pairs.height:
        raise LedgerError(
            f"{is_same_basket.sum():,} published basket(s) reappear with another spelling of "
            "their ids, such as 7 for 007 or a1 for A1, and would be published a second time. "
            "Restore the spelling of the basket column."
        )


def check_item_type(published_items: pl.Series, items: pl.Series, secrets: pl.DataFrame) -> None:
    """Reject a new type of item column in which a secret's item has another normalized form."""
    published_items, items = _get_distinct_values(published_items), _get_distinct_values(items)
    old_type, new_type = published_items.dtype, items.dtype
    if old_type == new_type or published_items.is_empty() or items.is_empty():
        return
    secret_items = convert_lists_to_text(read_itemsets(secrets)).explode()
    secret_texts = _normalize_values(secret_items).implode()
    is_respelled = _has_ambiguous_text(old_type) or _has_ambiguous_text(new_type)
    conversions = (published_items, new_type), (items, old_type), (secret_items, old_type)
    for values, other_type in conversions:
        with suppress(pl.exceptions.PolarsError):
            texts = _normalize_values(values)
            converted_texts = _normalize_values(convert_values(values, other_type))
            is_secret = texts.is_in(secret_texts) | converted_texts.is_in(secret_texts)
            is_respelled |= (is_secret & (texts != converted_texts)).any()
    if is_respelled:
        raise _create_type_error(items.name, old_type, new_type, "the items of secrets")


def _normalize_baskets(source: Source) -> pl.DataFrame:
    """Return a `key` that ignores the spelling of ids, and each basket's normalized `items`."""
    rows, id_columns = source.canonical_rows, source.columns.basket_columns
    assert rows is not None
    normalized_ids = [
        normalize_text(pl.lit(convert_to_stable_text(rows[name]))).alias(name)
        for name in id_columns
    ]
    ids = pl.select(normalized_id.str.strip_chars_start("0") for normalized_id in normalized_ids)
    items = rows[source.item_column]
    lists = items if items.dtype.is_nested() else items.reshape((-1, 1))
    lines = pl.DataFrame(
        [compute_basket_keys(ids, id_columns), convert_lists_to_text(lists).alias("items")]
    )
    normalized = normalize_text(pl.col("items")).drop_nulls()
    return lines.explode("items", empty_as_null=False).group_by("key").agg(normalized)


def _get_distinct_values(items: pl.Series) -> pl.Series:
    values = (items.explode() if items.dtype.is_nested() else items).drop_nulls().unique()
    return values.cast(pl.String) if values.dtype in (pl.Categorical, pl.Enum) else values


def _normalize_values(values: pl.Series) -> pl.Series:
    return pl.select(normalize_text(convert_to_text(pl.lit(values), values.dtype))).to_series()


def _has_ambiguous_text(dtype: Any) -> bool:
    """Return whether libraries disagree on how to write values of `dtype` as text."""
    return dtype in (pl.Binary, pl.Duration) or getattr(dtype, "time_zone", None) is not None


def _create_type_error(name: str, old_type: Any, new_type: Any, subject: str) -> LedgerError:
    return LedgerError(
        f'The column "{name}" was {old_type} and is now {new_type}, which spells {subject} '
        "differently, such as 7 for 007. Read it in its earlier type."
    )


def match_column_spelling(rows: pl.DataFrame, names: list[str]) -> pl.DataFrame:
    """Rename the columns of `rows` to their spelling in `names`, which may differ in case."""
    return rows.rename(lambda name: next(iter(match_column_names(name, names)), name))


def concat_rows(old: pl.DataFrame, new: pl.DataFrame, flag_columns: list[str]) -> pl.DataFrame:
    """Append `new` to `old`, in the types of `new` unless that would change an old value.

    A one-hot column in `flag_columns` that only one table has is filled with zeros in the other.
    """
    if old.is_empty():
        return new
    old = match_column_spelling(old, new.columns)
    pairs = [_unify_types(old[name], new[name]) for name in new.columns if name in old.columns]
    old = old.with_columns(column for column, _ in pairs)
    new = new.with_columns(column for _, column in pairs)
    rows = pl.concat([new.clear(), old, new], how="diagonal")
    one_sided_flags = set(flag_columns) & (set(old.columns) ^ set(new.columns))
    return rows.with_columns(rows[name].fill_null(strategy="zero") for name in one_sided_flags)


def _unify_types(old: pl.Series, new: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Convert both columns to the first candidate type that preserves the text of every value."""
    if old.dtype == new.dtype:
        return old, new
    for dtype in (new.dtype, old.dtype, pl.List(pl.String) if old.dtype.is_nested() else pl.String):
        with suppress(pl.exceptions.PolarsError):
            converted = convert_values(old, dtype), convert_values(new, dtype)
            if convert_to_stable_text(converted[0]).equals(
                convert_to_stable_text(old)
            ) and convert_to_stable_text(converted[1]).equals(convert_to_stable_text(new)):
                return converted
    raise LedgerError(
        f'The column "{new.name}" was published as {old.dtype} and is now {new.dtype}. '
        "Cast it to its earlier type."
    )


def convert_values(column: pl.Series, dtype: pl.DataType | type[pl.DataType]) -> pl.Series:
    """Convert `column` to `dtype`, with null for each value that cannot be converted."""
    if column.dtype == pl.String and dtype in (pl.Date, pl.Datetime):
        column = column.str.to_datetime(strict=False)
    if column.dtype == pl.String and dtype == pl.Time:
        column = column.str.to_time("%H:%M:%S%.f", strict=False)
    if column.dtype == pl.Time and dtype == pl.String:
        return convert_to_stable_text(column)
    return column.cast(dtype, strict=False)
