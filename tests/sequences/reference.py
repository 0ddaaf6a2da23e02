"""Test data and a brute-force miner. A pattern is a tuple of itemsets."""

from collections import Counter
from itertools import combinations

import polars as pl

SCHEMA = {"sequence": pl.Int64, "order": pl.Int64, "item": pl.String}


def parse_events(text):
    """Parse `a-bc*3 d` as three sequences of a and later b with c, and one sequence of d."""
    tokens = (token.partition("*") for token in text.split())
    return build_events(
        [body.split("-") for body, _, count in tokens for _ in range(int(count or 1))]
    )


def build_events(sequences):
    rows = [
        (sequence_id, 5 * position, item)
        for sequence_id, sequence in enumerate(sequences)
        for position, itemset in enumerate(sequence)
        for item in itemset
    ]
    return pl.DataFrame(rows, SCHEMA, orient="row")


def group_sequences(events):
    sequences = {}
    for sequence, order, item in events.sort("sequence", "order").rows():
        sequences.setdefault(sequence, {}).setdefault(order, set()).add(item)
    return [list(itemsets.values()) for itemsets in sequences.values()]


def generate_sequences(rng, count, items="abcd", max_length=4):
    return [
        [rng.choices(items, k=rng.choice([1, 1, 2, 3])) for _ in range(length)]
        for length in rng.choices(range(1, max_length + 1), k=count)
    ]


def list_subsequences(sequence):
    patterns = {()}
    for itemset in map(sorted, map(set, sequence)):
        subsets = [
            subset for size in range(len(itemset)) for subset in combinations(itemset, size + 1)
        ]
        patterns |= {(*prefix, subset) for prefix in patterns for subset in subsets}
    return patterns - {()}


def mine_by_brute_force(sequences, min_count):
    counts = Counter(pattern for sequence in sequences for pattern in list_subsequences(sequence))
    return {pattern: count for pattern, count in counts.items() if count >= min_count}


def normalize_pattern(pattern):
    return tuple(tuple(sorted(set(itemset))) for itemset in pattern)


def get_pattern_counts(result):
    counts = {tuple(map(tuple, pattern)): count for pattern, count, _ in result.rows()}
    assert len(counts) == result.height
    return counts
