"""A brute-force reference that applies every mining option as a filter."""

import random
from fractions import Fraction

from tests.helpers import naive


def mine_itemsets(baskets, min_count=1, kind="all", exclude=(), **options):
    """Return the expected itemsets and their counts, in the order of `top_k`."""
    filtered_baskets = [set(basket) - set(exclude) for basket in baskets]
    frequent = naive.mine_itemsets(filtered_baskets, min_count)
    selected = {
        itemset: count
        for itemset, count in filter_by_kind(frequent, kind, len(baskets)).items()
        if set(options.get("contains", ())) <= set(itemset) and has_length(itemset, "len", options)
    }
    ranked = sorted(selected.items(), key=lambda row: (-row[1], len(row[0]), row[0]))
    return dict(ranked[: options.get("top_k")])


def mine_rules(baskets, min_count=1, min_confidence=0, top_k=None, **options):
    """Return the expected rules and their three counts, in the order of `top_k`."""
    selected_itemsets, all_rules = (
        mine_itemsets(baskets, min_count, **options),
        naive.mine_rules(baskets, min_count, 0),
    )

    def get_confidence(left, right):
        return Fraction(*all_rules[left, right][:2])

    def is_selected(left, right):
        lift = get_confidence(left, right) * len(baskets) / all_rules[left, right][2]
        general_antecedents = naive.list_subsets(left)[:-1] if options.get("prune") else []
        return (
            tuple(sorted(left + right)) in selected_itemsets
            and get_confidence(left, right) >= Fraction(str(min_confidence))
            and lift >= Fraction(str(options.get("min_lift", 0)))
            and set(left) <= set(options.get("antecedent", left))
            and set(right) <= set(options.get("consequent", right))
            and has_length(left, "antecedent_len", options)
            and has_length(right, "consequent_len", options)
            and all(
                get_confidence(subset, right) < get_confidence(left, right)
                for subset in general_antecedents
            )
        )

    ranked = sorted(
        (rule for rule in all_rules if is_selected(*rule)),
        key=lambda rule: (
            -all_rules[rule][0],
            len(rule[0] + rule[1]),
            -get_confidence(*rule),
            rule,
        ),
    )
    return {rule: all_rules[rule] for rule in ranked[:top_k]}


def filter_by_kind(frequent, kind, total):
    counts, removed = {(): total, **frequent}, set()
    for itemset, count in frequent.items() if kind != "all" else ():
        for subset in [(), *naive.list_subsets(itemset)[:-1]]:
            if kind == "maximal" or counts[subset] == count:
                removed.add(itemset if kind == "generators" else subset)
    return {itemset: count for itemset, count in frequent.items() if itemset not in removed}


def has_length(items, name, options):
    return options.get(f"min_{name}", 1) <= len(items) <= options.get(f"max_{name}", len(items))


def generate_case(seed, function):
    """Generate random options, and baskets that are dense or have more items than fit a mask."""
    rng = random.Random(seed)
    item_count, basket_count = rng.choice([(4, 6), (7, 25), (8, 90), (90, 200)])
    baskets = naive.create_random_baskets(
        seed, basket_count=basket_count, items=range(item_count), max_len=5
    )
    # Repeated baskets and an item that follows another make itemsets that are not closed.
    baskets += rng.choices(baskets, k=basket_count // 2)
    baskets = [basket + [item_count] * (1 in basket or seed % 7 == 0) for basket in baskets]
    occurring = [item for basket in baskets for item in basket]

    def sample_items(max_count):
        return rng.choices(occurring, k=rng.randint(1, max_count))

    choices = {
        "top_k": rng.choice([1, 7, 40, 10**6]),
        "contains": sample_items(2),
        "exclude": sample_items(2),
        "min_len": rng.randint(1, 3),
        "max_len": rng.randint(3, 4),
    }
    if function == "rules":
        choices |= {
            "min_confidence": rng.choice([0.2, 0.5, 1]),
            "min_lift": rng.choice([1, 1.2, 2]),
            "antecedent": sample_items(item_count),
            "consequent": sample_items(3),
            "prune": "redundant",
            "min_antecedent_len": 2,
            "max_antecedent_len": rng.randint(2, 3),
            "min_consequent_len": 2,
            "max_consequent_len": 2,
        }
    options = dict(rng.sample(sorted(choices.items()), rng.randint(0, 3)))
    options["kind"] = rng.choice(["all", "closed", "maximal", "generators"])
    if "top_k" not in options or options["kind"] == "maximal" or rng.random() < 0.3:
        options["min_count"] = rng.randint(1, 3)
    return baskets, options
