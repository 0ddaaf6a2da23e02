"""Mine a Python source, bypassing SQL where the rows can be encoded directly."""

import polars as pl

from ppdm_duck import progress
from ppdm_duck.counting.tables import read_source
from ppdm_duck.counting.taxonomy import GeneralizedBaskets, parse_ancestors
from ppdm_duck.engine.session import open_session
from ppdm_duck.engine.steps import sort_rows
from ppdm_duck.io.columns import ensure_list, resolve_column_name
from ppdm_duck.io.source import Source
from ppdm_duck.kernels.encoder import EncodedBaskets, encode_lists, encode_rows
from ppdm_duck.kernels.list_columns import view_as_ragged_array
from ppdm_duck.mining.groups import GroupedBaskets, group_baskets, split_off_groups
from ppdm_duck.mining.miner import mine_patterns
from ppdm_duck.mining.queries import GROUP_COLUMN, ItemsetQuery


def mine_source(source: Source, query: ItemsetQuery) -> pl.DataFrame:
    """Return the itemsets or rules of `source`."""
    with progress.show_stage("Mining"):
        encoded = None if query.by else _encode_in_memory(source)
        return mine_patterns(encoded, query) if encoded else _mine_through_sql(source, query)


def _encode_in_memory(source: Source) -> EncodedBaskets | None:
    """Encode a plain frame, or return None if SQL must read it or report its null baskets."""
    if source.columns.has_derived_items or source.canonical_rows is None:
        return None
    *keys, items = source.canonical_rows
    if len(keys) > 1 or any(key.has_nulls() or key.dtype.is_nested() for key in keys):
        return None
    if source.columns.layout_type.has_row_per_item:
        return encode_rows(keys[0], items)
    has_row_per_basket = all(key.n_unique() == len(key) for key in keys)
    return encode_lists(items) if has_row_per_basket else None


def _mine_through_sql(source: Source, query: ItemsetQuery) -> pl.DataFrame:
    names = [resolve_column_name(name, source.schema.names()) for name in ensure_list(query.by)]
    baskets = group_baskets(read_source(source), list(dict.fromkeys(names)))
    labels = ancestors = None
    with open_session("Reading baskets") as session:
        dictionary = session.fetch_frame(
            sort_rows(baskets.items, select="item", by="code")
        ).to_series()
        codes = view_as_ragged_array(session.fetch_frame(baskets.encoded).to_series())
        if isinstance(baskets, GroupedBaskets):
            labels = session.fetch_frame(
                sort_rows(baskets.groups, select="unnest(label)", by="number")
            )
            labels = pl.DataFrame(
                {column.name: _restore_time_type(column, source) for column in labels}
            )
        if isinstance(baskets, GeneralizedBaskets):
            ancestors = parse_ancestors(session.fetch_frame(baskets.ancestor_codes).item())
    codes, groups = (codes, None) if labels is None else split_off_groups(codes)
    rows = mine_patterns(
        EncodedBaskets(codes, dictionary), query, groups=groups, ancestors=ancestors
    )
    return rows if labels is None else labels[rows[GROUP_COLUMN]].hstack(rows.drop(GROUP_COLUMN))


def _restore_time_type(labels: pl.Series, source: Source) -> pl.Series:
    """Return `labels` with the time unit and time zone that their column has in `source`."""
    dtype = source.schema[labels.name]
    return labels.cast(dtype) if dtype.is_temporal() else labels
