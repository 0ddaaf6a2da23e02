"""Incremental releases: published baskets come from the ledger, and only new ones are edited."""

from dataclasses import replace
from secrets import token_hex
from typing import NamedTuple

import polars as pl

from ppdm_duck.backends.frame_table import FrameTable, History
from ppdm_duck.counting.misreading import find_new_respellings
from ppdm_duck.counting.patterns import match_patterns
from ppdm_duck.counting.tables import read_source
from ppdm_duck.engine.session import open_session
from ppdm_duck.engine.steps import add_assertions, create_frame_step
from ppdm_duck.errors import LedgerError
from ppdm_duck.identity import convert_lists_to_text, normalize_text
from ppdm_duck.io.columns import BASKET, ensure_list, match_column_names
from ppdm_duck.io.patterns import PATTERN_COLUMNS, read_protected_itemsets
from ppdm_duck.io.source import Source
from ppdm_duck.publishing.drift import (
    check_id_spellings,
    check_id_types,
    check_item_type,
    concat_rows,
    match_column_spelling,
)
from ppdm_duck.publishing.fingerprints import (
    compute_basket_keys,
    compute_fingerprints,
    convert_to_stable_text,
)
from ppdm_duck.publishing.ledger import Ledger
from ppdm_duck.publishing.ledger_settings import (
    build_ledger_settings,
    check_ledger_settings,
    drop_omitted_columns,
)
from ppdm_duck.publishing.options import HideOptions
from ppdm_duck.publishing.runner import RunResult, run_release_on_source


class IncrementalResult(NamedTuple):
    """The outcome of a run that continues a ledger."""

    result: RunResult  # the whole release, with only the edits of the new baskets
    changed: pl.DataFrame  # the published baskets whose contents now differ in the source
    ledger: Ledger  # the ledger after the run


def build_first_ledger(result: RunResult, options: HideOptions) -> Ledger:
    """Return the ledger of a first release."""
    source, published = result.original.source, result.published
    settings = build_ledger_settings(source.columns, options)
    baskets = _fingerprint_baskets(source, options)
    source.check_unchanged()
    return Ledger(
        seed=result.seed,
        settings=settings,
        bands=result.typical_bands,
        runs=[token_hex(8)],
        baskets=baskets,
        rows=published.table.source.rows.drop(_list_cost_only_columns(source, options)),
        shared=published.data,
        secrets=result.secrets,
    )


def run_incremental_release(
    ledger: Ledger, source: Source, secrets: pl.DataFrame, options: HideOptions
) -> IncrementalResult:
    """Hide all secrets in the baskets that are not in `ledger`, and copy the others from it."""
    settings = build_ledger_settings(source.columns, options)
    ledger = drop_omitted_columns(ledger, settings)
    check_ledger_settings(ledger, settings, options.method_options.seed)
    rows, id_columns = source.scan_rows().collect(), source.columns.basket_columns
    source.check_unchanged()
    source = source.with_rows(rows)
    has_flag_columns = source.columns.layout_type.has_flag_columns
    flag_columns = source.columns.item_columns if has_flag_columns else []
    cost_columns = _list_cost_only_columns(source, options)
    published_rows = match_column_spelling(ledger.rows, rows.columns)
    check_id_types(published_rows, rows, id_columns)

    row_keys = compute_basket_keys(rows, id_columns)
    fingerprints = _fingerprint_baskets(source, options)
    new_rows = rows.filter(~row_keys.is_in(ledger.baskets["key"].implode()))
    # A published row is current if its basket is still in the source, and so is released again.
    published_keys = compute_basket_keys(published_rows, id_columns)
    is_current = published_keys.is_in(fingerprints["key"].implode())
    # The ledger omits the cost column, and published rows are never edited, so their cost is 0.
    history_rows = published_rows.with_columns(
        pl.lit(0).cast(rows.schema[name]).alias(name) for name in cost_columns
    )
    new_secrets = select_new_secrets(secrets, ledger.secrets)
    all_secrets = concat_secrets(ledger.secrets, new_secrets)
    if not flag_columns:
        check_item_type(published_rows[source.item_column], rows[source.item_column], all_secrets)
    # Concatenation casts the published and the new rows to common types.
    all_rows = concat_rows(history_rows, new_rows, flag_columns)
    typed_history_rows, typed_new_rows = (
        all_rows.head(history_rows.height),
        all_rows.slice(history_rows.height),
    )
    if typed_new_rows.height and not is_current.all():
        check_id_spellings(
            source.with_rows(typed_history_rows.filter(~is_current)),
            source.with_rows(typed_new_rows),
        )
    _check_items_exist(source.with_rows(all_rows), new_secrets, options)
    _check_item_spellings(
        source.with_rows(typed_history_rows), source.with_rows(typed_new_rows), ledger.secrets
    )

    # An item of an earlier run's secret may be absent from both the source and the ledger.
    method_options = replace(options.method_options, seed=ledger.seed, missing="ignore")
    result = run_release_on_source(
        source.with_rows(typed_new_rows),
        all_secrets,
        replace(
            options,
            method_options=method_options,
            limits=replace(options.limits, earlier_bands=ledger.bands),
        ),
        History(typed_history_rows, is_current, source),
    )

    edited_rows, new_release_rows = result.published.table.source.rows, result.published.data
    sanitized_rows = concat_rows(history_rows.filter(is_current), edited_rows, flag_columns)
    release_rows = concat_rows(ledger.shared.filter(is_current), new_release_rows, flag_columns)
    order = _compute_source_order(sanitized_rows, source)
    whole_release = result.published._replace(
        data=release_rows[order], table=FrameTable(source.with_rows(sanitized_rows[order]))
    )
    new_ledger = replace(
        ledger,
        settings=settings,
        bands=ledger.bands | result.typical_bands,
        runs=[*ledger.runs, token_hex(8)],
        baskets=_merge_fingerprints(ledger.baskets, fingerprints),
        rows=concat_rows(published_rows, edited_rows.drop(cost_columns), flag_columns),
        shared=concat_rows(ledger.shared, new_release_rows, flag_columns),
        secrets=result.secrets,
    )
    return IncrementalResult(
        result._replace(original=FrameTable(source), published=whole_release),
        _find_changed_baskets(rows[id_columns], row_keys, ledger.baskets, fingerprints),
        new_ledger,
    )


def _find_changed_baskets(
    ids: pl.DataFrame, row_keys: pl.Series, recorded: pl.DataFrame, current: pl.DataFrame
) -> pl.DataFrame:
    """Return each `basket` in `ids` whose `current` fingerprint differs from the `recorded` one."""
    pairs = current.join(recorded, "key", suffix="_before")
    changed_keys = pairs.filter(pl.col("fingerprint") != pl.col("fingerprint_before"))["key"]
    changed_ids = ids.filter(row_keys.is_in(changed_keys.implode())).unique(maintain_order=True)
    basket = pl.struct(ids.columns) if ids.width > 1 else pl.first()
    return changed_ids.select(basket.alias(BASKET))


def _fingerprint_baskets(source: Source, options: HideOptions) -> pl.DataFrame:
    """Fingerprint the baskets without renumbered columns, as row ids differ between exports."""
    renumbered = ensure_list(options.rewrites.renumber)
    kept_columns = [
        name for name in source.columns.kept_columns if not match_column_names(name, renumbered)
    ]
    return compute_fingerprints(source, kept_columns)


def _merge_fingerprints(recorded: pl.DataFrame, current: pl.DataFrame) -> pl.DataFrame:
    """Keep each basket's first fingerprint. A migration may have left one null."""
    merged = recorded.join(current, "key", "full", coalesce=True, maintain_order="left_right")
    return merged.select("key", pl.coalesce("fingerprint", "fingerprint_right"))


def _list_cost_only_columns(source: Source, options: HideOptions) -> list[str]:
    """Return the `cost` column if it has no other use. The ledger omits it, so it may change."""
    return [
        name
        for name in source.columns.withheld_columns
        if not match_column_names(name, options.grouping.column_names)
    ]


def _check_items_exist(source: Source, new_secrets: pl.DataFrame, options: HideOptions) -> None:
    """Reject an unknown item in `new_secrets` or in `protect`, as a first release would."""
    itemsets = read_protected_itemsets(options.method_options.protect)
    protected = pl.DataFrame({"itemset": itemsets}, {"itemset": pl.List(pl.String)})
    patterns = concat_secrets(new_secrets, protected)
    if patterns.height:
        matches = match_patterns(
            read_source(source).baskets, create_frame_step(patterns), options.method_options.missing
        )
        with open_session("Checking") as session:
            session.fetch_frame(matches.patterns.rows)


def _check_item_spellings(published: Source, new: Source, secrets: pl.DataFrame) -> None:
    """Reject new baskets that spell a secret's item differently from the published baskets."""
    matches = match_patterns(read_source(published).baskets, create_frame_step(secrets), "ignore")
    problems = find_new_respellings(matches, read_source(new).baskets)
    with open_session("Checking") as session:
        session.fetch_frame(add_assertions(matches.patterns.rows, LedgerError, problems))


def _compute_source_order(released_rows: pl.DataFrame, source: Source) -> pl.Series:
    """Return the indices that sort `released_rows` into the order of `source`.

    In that order, a row's position reveals neither a deletion nor the run that first published it.
    """
    columns = source.columns

    def identify_rows(rows: pl.DataFrame) -> pl.DataFrame:
        item = (
            convert_to_stable_text(rows[source.item_column])
            if columns.layout_type.has_row_per_item
            else pl.lit("")
        )
        identifiers = rows.select(compute_basket_keys(rows, columns.basket_columns), item=item)
        return identifiers.with_columns(occurrence=pl.int_range(pl.len()).over("key", "item"))

    source_rows = identify_rows(source.scan_rows().collect()).with_row_index("source_index")
    last_indices = source_rows.group_by("key").agg(last_index=pl.col("source_index").max())
    matched_rows = (
        identify_rows(released_rows)
        .with_row_index("release_index")
        .join(source_rows, ["key", "item", "occurrence"], "left", nulls_equal=True)
        .join(last_indices, "key")
    )
    # A changed basket may have published rows that the source no longer has.
    sorted_rows = matched_rows.sort(pl.coalesce("source_index", "last_index"), "release_index")
    return sorted_rows["release_index"]


def select_new_secrets(secrets: pl.DataFrame, known_secrets: pl.DataFrame) -> pl.DataFrame:
    """Return the `secrets` that are not in `known_secrets`, comparing normalized items."""
    return secrets.filter(
        ~_compute_secret_keys(secrets).is_in(_compute_secret_keys(known_secrets).implode())
    )


def concat_secrets(*tables: pl.DataFrame) -> pl.DataFrame:
    """Concatenate tables of secrets, converting their items to text if their types differ."""
    non_empty = [table for table in tables if table.height] or [tables[0]]
    if len({dtype for table in non_empty for dtype in table.dtypes}) > 1:
        non_empty = [_convert_items_to_text(table) for table in non_empty]
    return pl.concat(non_empty, how="diagonal")


def _convert_items_to_text(secrets: pl.DataFrame) -> pl.DataFrame:
    return pl.DataFrame([convert_lists_to_text(column) for column in secrets])


def _compute_secret_keys(secrets: pl.DataFrame) -> pl.Series:
    """Return a string for each secret that ignores the order and spelling of its items."""
    text_list_type = pl.List(pl.String)
    normalized = _convert_items_to_text(secrets).select(
        pl.all().list.eval(normalize_text(pl.element()))
    )
    rows = pl.concat(
        [pl.DataFrame(schema=dict.fromkeys(PATTERN_COLUMNS, text_list_type)), normalized],
        how="diagonal",
    )
    items = pl.coalesce("itemset", pl.concat_list("antecedent", "consequent"))
    sides = pl.struct(items.list.unique().list.sort(), pl.col("antecedent").list.sort())
    return rows.select(sides.struct.json_encode()).to_series()
