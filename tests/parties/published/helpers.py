"""Partitions baskets among sites, and decodes the itemsets in messages."""

import polars as pl

from tests.helpers import naive


def split_horizontally(baskets, site_count):
    return [naive.create_rows(baskets[index::site_count]) for index in range(site_count)]


def split_vertically(baskets, *item_groups):
    return [
        naive.create_rows(baskets).filter(pl.col("item").is_in(list(items)))
        for items in item_groups
    ]


def decode_itemsets(result, itemsets):
    items = result.items.to_list()
    return {"".join(items[code] for code in itemset) for itemset in itemsets}
