"""Brute-force reference implementations on lists of sets, and builders of test data."""

import random
from collections import Counter
from fractions import Fraction
from itertools import combinations
from math import ceil

import polars as pl


def parse_baskets(spec):
    """Parse a spec such as `ab*2 c`: two baskets of a and b, and one of c."""
    words = (word.partition("*") for word in spec.split())
    return [list(items) for items, _, repeat_count in words for _ in range(int(repeat_count or 1))]


def create_rows(baskets):
    baskets = parse_baskets(baskets) if isinstance(baskets, str) else baskets
    rows = [(basket_id, item) for basket_id, basket in enumerate(baskets) for item in basket]
    frame = pl.DataFrame(rows, schema=["basket", "item"], orient="row")
    return frame if rows else frame.cast({"basket": pl.Int64, "item": pl.String})


def group_into_sets(rows, basket="basket", item="item"):
    grouped = rows.drop_nulls(item).group_by(basket, maintain_order=True).agg(item)
    return [set(items) for items in grouped[item].to_list()]


def create_random_baskets(seed, *, basket_count=60, items="abcdefgh", max_len=6):
    rng = random.Random(seed)
    weights = [rng.random() ** 2 + 0.05 for _ in items]
    return [rng.choices(items, weights, k=rng.randint(1, max_len)) for _ in range(basket_count)]


def list_subsets(items, max_len=None):
    items = sorted(set(items))
    lengths = range(1, min(len(items), max_len or len(items)) + 1)
    return [subset for length in lengths for subset in combinations(items, length)]


def count_support(baskets, itemset):
    return sum(set(itemset) <= set(basket) for basket in baskets)


def compute_min_count(min_support, baskets):
    return max(1, ceil(Fraction(str(min_support)) * len(baskets)))


def mine_itemsets(baskets, min_count, max_len=None):
    counts = Counter(subset for basket in baskets for subset in list_subsets(basket, max_len))
    return {itemset: count for itemset, count in counts.items() if count >= min_count}


def mine_rules(baskets, min_count, min_confidence, max_len=None):
    """Map each rule's two sides to the counts of the rule, its antecedent and its consequent."""
    frequent, rules = mine_itemsets(baskets, min_count, max_len), {}
    for itemset, rule_count in frequent.items():
        for antecedent in list_subsets(itemset)[:-1]:
            consequent = tuple(item for item in itemset if item not in antecedent)
            if Fraction(rule_count, frequent[antecedent]) >= Fraction(str(min_confidence)):
                rules[antecedent, consequent] = (
                    rule_count,
                    frequent[antecedent],
                    frequent[consequent],
                )
    return rules


def find_lost_itemsets(before, after, secrets, min_count):
    non_sensitive = {
        itemset
        for itemset in mine_itemsets(before, min_count)
        if not any(set(secret) <= set(itemset) for secret in secrets)
    }
    return non_sensitive - set(mine_itemsets(after, min_count))


def read_itemset_counts(result):
    counts = {tuple(itemset): count for itemset, count in result["itemset", "count"].rows()}
    assert len(counts) == result.height
    return counts


def read_rule_counts(result):
    counts = {(tuple(row[0]), tuple(row[1])): row[2:5] for row in result.rows()}
    assert len(counts) == result.height
    return counts
