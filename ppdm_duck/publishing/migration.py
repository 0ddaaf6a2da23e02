"""Migration of version 1 ledgers, whose keys used a lossy text form of ids and items."""

from typing import Any

import polars as pl

from ppdm_duck.counting.baskets import Baskets
from ppdm_duck.counting.patterns import load_pattern_table
from ppdm_duck.engine.session import open_session
from ppdm_duck.engine.steps import Sql, Step, create_frame_step, load_view, quote_literal
from ppdm_duck.io.columns import resolve_column_name
from ppdm_duck.publishing.fingerprints import compute_basket_keys

# A setting that lasts for one run. Version 1 accepted kept columns that are now rejected.
CAN_OMIT_KEPT_COLUMNS = "can omit kept columns"

_VERSION_1_WHITESPACE = " \t\n\r\u00a0\u3000"
_VERSION_1_NORMALIZATION = Sql(f"lower(trim(item, {quote_literal(_VERSION_1_WHITESPACE)}))")


def migrate_version_1(fields: dict[str, Any]) -> dict[str, Any]:
    """Return the fields of a version 1 ledger as those of version 2. No published row changes."""
    return fields | {
        "settings": fields["settings"] | {CAN_OMIT_KEPT_COLUMNS: True},
        "baskets": _rekey_baskets(fields),
        "bands": _rekey_bands(fields),
    }


def _rekey_baskets(fields: dict[str, Any]) -> pl.DataFrame:
    """Recompute basket keys. Version 1 truncated Time to seconds and Duration to microseconds."""
    rows: pl.DataFrame = fields["rows"]
    baskets: pl.DataFrame = fields["baskets"]
    truncated = rows.with_columns(
        (pl.col(pl.Time).to_physical() // 10**9 * 10**9).cast(pl.Time),
        pl.col(pl.Duration("ns")).dt.total_microseconds().cast(pl.Duration("us")),
    )
    if truncated.cast(rows.schema).equals(rows):
        return baskets
    id_columns = [resolve_column_name(name, rows.columns) for name in fields["settings"]["basket"]]
    old_keys, new_keys = (
        compute_basket_keys(truncated, id_columns),
        compute_basket_keys(rows, id_columns),
    )
    emptied_keys = baskets["key"].filter(~baskets["key"].is_in(old_keys.implode()))
    keys = pl.concat([new_keys.unique(maintain_order=True), emptied_keys])
    # A fingerprint covers deleted rows too, so it stays null until the basket is next read.
    return keys.to_frame().with_columns(fingerprint=pl.lit(None, pl.String))


def _rekey_bands(fields: dict[str, Any]) -> dict[str, list[float]]:
    """Recompute the keys of `bands`: hashes of items that version 1 only lowercased and trimmed."""
    bands: dict[str, list[float]] = fields["bands"]
    if not bands:
        return bands
    rows, settings = fields["rows"], fields["settings"]
    items = pl.Series(dtype=pl.String)
    if settings["layout"] != "onehot":
        items = rows[resolve_column_name(settings["item"][0], rows.columns)].clear()
        items = items.explode() if items.dtype.is_nested() else items
    if items.dtype in (pl.Categorical, pl.Enum):
        items = items.cast(pl.String)
    baskets = Baskets(create_frame_step(items.to_frame("item")))
    secrets = load_pattern_table(create_frame_step(fields["secrets"]), baskets, is_normalized=True)
    item_texts = Step(
        "item_texts", "select position, item from $items", {"items": secrets.normalized_items}
    )
    old_normalized_items = load_view(
        "counting/normalized_items", rows=item_texts, normalized_item_sql=_VERSION_1_NORMALIZATION
    )
    with open_session("Migrating the ledger") as session:
        old_ids = session.fetch_frame(
            load_view("counting/pattern_ids", normalized_items=old_normalized_items)
        )
        keys = old_ids.join(session.fetch_frame(secrets.ids), "position")["key", "key_right"]
    return {new_key: bands[old_key] for old_key, new_key in keys.rows() if old_key in bands}
