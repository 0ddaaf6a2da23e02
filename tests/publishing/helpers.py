"""Synthetic order lines, and comparisons of the releases made from them."""

import random

import polars as pl

import ppdm_duck as ppdm

SECRET = {"a", "b"}


def create_orders(*days, baskets_per_day=60):
    """Return deterministic baskets for each of `days`. About half contain `SECRET`."""
    rows = []
    for day in days:
        generator = random.Random(day)
        for number in range(baskets_per_day):
            items = {*generator.sample("abcdef", 2), *(SECRET if generator.random() < 0.5 else ())}
            store = generator.choice(["north", "north", "south"])
            rows += [(day * 1000 + number, item, store, day) for item in sorted(items)]
    return pl.DataFrame(rows, ["basket", "item", "store", "day"], orient="row")


def hide_with_defaults(data, secrets=(SECRET,), **options):
    return ppdm.hide(data, secrets, **{"min_support": 0.2} | options)


def get_items_by_basket(rows):
    baskets = {}
    for basket, item in rows["basket", "item"].rows():
        baskets.setdefault(str(basket), set()).add(item)
    return baskets


def find_differing_items(left, right):
    """Return the items that only one release has, in the baskets that both have."""
    left, right = get_items_by_basket(left), get_items_by_basket(right)
    return {item for basket in left.keys() & right.keys() for item in left[basket] ^ right[basket]}


def compute_support(rows, secret=SECRET):
    baskets = get_items_by_basket(rows).values()
    return sum(secret <= basket for basket in baskets) / len(baskets)
