"""Partitions together mine every frequent itemset once, for any ranking and partitioning."""

import random
from itertools import pairwise

import numpy as np
import pytest

from ppdm_duck.kernels import mining
from ppdm_duck.kernels.mining.partitions import distribute_baskets, mine_partition, partition_ranks
from ppdm_duck.kernels.ragged import RaggedArray, compute_offsets
from tests.helpers import naive


@pytest.mark.parametrize("seed", range(40))
def test_partitions_match_brute_force(seed):
    rng = random.Random(seed)
    item_count, min_count = rng.choice([1, 8, 150]), rng.randint(1, 4)
    max_len = rng.choice([None, 1, 3])
    baskets = naive.create_random_baskets(seed, basket_count=300, items=range(item_count))
    item_ids = np.array(rng.sample(range(item_count), item_count), np.int32)
    ranks = np.argsort(item_ids).astype(np.int32)[np.concatenate(baskets)]
    bounds = partition_ranks(np.bincount(ranks, minlength=item_count), rng.choice([1, 2, 7, 500]))

    ranked = RaggedArray(compute_offsets(np.array([len(basket) for basket in baskets])), ranks)
    parts = [
        mine_partition(partition_baskets, bounds[partition], item_ids, min_count, max_len, 10**6)
        for partition, partition_baskets in distribute_baskets(ranked, bounds)
    ]

    (offsets, items), counts = mining.expand_itemsets(parts, np.sort(item_ids), 1, max_len)
    itemsets = [tuple(items[start:end]) for start, end in pairwise(offsets)]
    expected = naive.mine_itemsets(baskets, min_count, max_len)
    assert sorted(zip(itemsets, counts, strict=True)) == sorted(expected.items())
