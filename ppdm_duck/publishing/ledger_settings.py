"""The options that determine published rows, which must be equal in all runs of one ledger."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import polars as pl

from ppdm_duck.errors import LedgerError
from ppdm_duck.io.columns import ColumnOptions, ensure_list, match_column_names
from ppdm_duck.publishing.ledger import Ledger
from ppdm_duck.publishing.migration import CAN_OMIT_KEPT_COLUMNS
from ppdm_duck.publishing.options import HideOptions
from ppdm_duck.side_channels.pseudonyms import read_key

_WITHHELD = "unreleased by and period"
_NEW_LEDGER_WARNING = (
    "A new ledger is safe only for another recipient, or for baskets never published."
)


def find_ledger_conflicts(options: HideOptions) -> Iterator[str]:
    """Yield a message for each option whose release cannot be continued by a later one."""
    method, limits = options.method_options.method, options.limits
    if options.method.edit_type.is_synthetic:
        yield (
            f"method={method!r} releases synthetic baskets, and none of the real rows, so it can "
            "neither continue a ledger nor create one."
        )
    if options.method.hidden_by != "support":
        yield f"method={method!r} cannot keep its limits over repeated releases; use search."
    if options.columns.has_derived_items:
        yield "A ledger cannot take a taxonomy or layout='table'."
    if limits.disclosure is not None:
        yield (
            "disclosure is a fraction of one table's baskets, so it cannot be kept over repeated "
            "releases. Use min_support instead."
        )
    if limits.min_count is not None and options.grouping.period is not None:
        yield (
            f"min_count={limits.min_count} is divided among the periods, and each part shrinks "
            "with every release, so published periods would exceed it. Use min_support instead."
        )


def build_ledger_settings(columns: ColumnOptions, options: HideOptions) -> dict[str, Any]:
    """Return the settings to record in a ledger. Their keys are part of the file format."""
    if not columns.basket_columns:
        raise LedgerError(
            "A ledger identifies baskets by id, and this data has none. Add a column of ids that "
            "stay the same from one release to the next, and name it with basket."
        )
    rewrites = options.rewrites
    return {
        "basket": [name.lower() for name in columns.basket_columns],
        "item": _normalize_names(columns.item_columns),
        "layout": columns.layout,
        "keep": _normalize_names(columns.kept_columns),
        _WITHHELD: _normalize_names(
            replace(columns, private=options.grouping.column_names).withheld_columns
        ),
        "renumber": _normalize_names(ensure_list(rewrites.renumber)),
        "recompute": _normalize_names(ensure_list(rewrites.recompute)),
        "pseudonymize": _normalize_names(ensure_list(rewrites.pseudonymize)),
        "key": _hash_pseudonym_key(rewrites.key) if rewrites.pseudonymize else None,
    }


def drop_omitted_columns(ledger: Ledger, settings: dict[str, Any]) -> Ledger:
    """Remove the kept columns that `settings` omits from a `ledger` that was just migrated."""
    omitted = set(ledger.settings["keep"]) - set(settings["keep"])
    if not (omitted and ledger.settings.get(CAN_OMIT_KEPT_COLUMNS)):
        return ledger
    now_withheld = omitted.intersection(settings[_WITHHELD])
    recorded = ledger.settings | {
        name: sorted(set(ledger.settings[name]) - omitted)
        for name in ("keep", "renumber", "recompute", "pseudonymize")
    }
    recorded[_WITHHELD] = sorted(now_withheld.union(recorded[_WITHHELD]))
    if not recorded["pseudonymize"]:
        recorded["key"] = None
    return replace(
        ledger,
        settings=recorded,
        # The fingerprints covered the omitted columns. The run computes new ones.
        baskets=ledger.baskets.with_columns(fingerprint=pl.lit(None, pl.String)),
        rows=_drop_columns(ledger.rows, omitted - now_withheld),
        shared=_drop_columns(ledger.shared, omitted),
    )


def _drop_columns(rows: pl.DataFrame, names: set[str]) -> pl.DataFrame:
    return rows.drop(name for name in rows.columns if match_column_names(name, names))


def check_ledger_settings(ledger: Ledger, settings: dict[str, Any], seed: int | str | None) -> None:
    """Reject `settings` or a `seed` that differ from those of the published rows."""
    for name, value in settings.items():
        if value == (recorded := ledger.settings.get(name)):
            continue
        if name == "key":
            raise LedgerError(
                "The ledger's pseudonyms were made with another key. Set PPDM_KEY to that one. "
                + _NEW_LEDGER_WARNING
            )
        raise LedgerError(
            f"The ledger was made with {name} = {recorded!r}, and this run has {value!r}. "
            f"Published rows cannot change, so restore that value. {_NEW_LEDGER_WARNING}"
        )
    if seed is not None and str(seed) != ledger.seed:
        raise LedgerError("The ledger's margins were drawn with another seed. Leave out seed.")


def _normalize_names(names: Iterable[str]) -> list[str]:
    return sorted({name.strip().lower() for name in names})


def _hash_pseudonym_key(key: str | None) -> str:
    return hashlib.sha256(b"ppdm ledger key:" + read_key(key)).hexdigest()
