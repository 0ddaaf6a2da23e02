"""Simple analyses recover the secrets from a basic release, but not from a hardened first.

Comparing repeated releases is tested with the ledger, and line numbers and totals with the side
channels.
"""

from collections import Counter
from itertools import combinations

import numpy as np
import polars as pl
import pytest

import ppdm_duck as ppdm
from tests.helpers.naive import group_into_sets

ORDER_COUNT, PRODUCT_COUNT, MIN_SUPPORT = 20_000, 66, 0.015
SECRETS = {(60, 61), (62, 63), (64, 65)}


@pytest.fixture(scope="module")
def orders():
    """Orders with clusters of correlated products. The secrets occur mostly in first store."""
    rng = np.random.default_rng(0)
    store, size_factor = rng.integers(4, size=ORDER_COUNT), rng.lognormal(0, 0.5, (ORDER_COUNT, 1))
    cluster_effects = (rng.random((ORDER_COUNT, 10)) < 0.1).repeat(6, axis=1) * rng.uniform(
        0.1, 0.3, 60
    )
    probabilities = (
        np.hstack([cluster_effects + 0.025, np.full((ORDER_COUNT, 6), 0.02)]) * size_factor
    )
    is_present = rng.random((ORDER_COUNT, PRODUCT_COUNT)) < probabilities
    for pair in sorted(SECRETS):
        is_present[np.ix_(rng.random(ORDER_COUNT) < np.where(store == 0, 0.09, 0.01), pair)] = True
    basket, item = np.nonzero(is_present)
    return pl.DataFrame({"basket": basket, "item": item, "store": store[basket]})


@pytest.fixture(scope="module")
def basic_release(orders):
    """A release just under the threshold, with the store column joined back unchecked."""
    release = ppdm.hide(orders, SECRETS, min_support=MIN_SUPPORT, margin=0, method="swa")
    assert not SECRETS & compute_pair_lifts(group_into_sets(release.data), MIN_SUPPORT).keys()
    return orders.join(release.data, ["basket", "item"], "semi")


@pytest.fixture(scope="module")
def hardened_release(orders):
    limits = {"min_support": MIN_SUPPORT, "max_lift": "typical"}
    return ppdm.hide(orders, SECRETS, **limits, keep=["store"]).data


def compute_pair_lifts(baskets, min_support):
    """Return the lift of each frequent pair."""
    items = Counter(item for basket in baskets for item in basket)
    pairs = Counter(pair for basket in baskets for pair in combinations(sorted(basket), 2))
    return {
        (first, second): count * len(baskets) / items[first] / items[second]
        for (first, second), count in pairs.items()
        if count >= min_support * len(baskets)
    }


def find_extreme_lifts(rows):
    lifts = compute_pair_lifts(group_into_sets(rows), MIN_SUPPORT / 10)
    ranked = sorted(lifts, key=lifts.get)
    return {*ranked[:10], *ranked[-10:]}


def mine_each_store(rows):
    stores = (group_into_sets(store) for store in rows.partition_by("store"))
    return {pair for store in stores for pair in compute_pair_lifts(store, MIN_SUPPORT)}


def mine_long_baskets(rows):
    return set(
        compute_pair_lifts(
            [basket for basket in group_into_sets(rows) if len(basket) >= 6], MIN_SUPPORT
        )
    )


@pytest.mark.parametrize("attack", [find_extreme_lifts, mine_each_store, mine_long_baskets])
def test_attack_recovers_secrets_only_from_basic_release(basic_release, hardened_release, attack):
    assert attack(basic_release) >= SECRETS
    assert not attack(hardened_release) & SECRETS
