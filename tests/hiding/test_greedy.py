"""The greedy methods, checked against naive implementations that try every tie-break."""

import random
from fractions import Fraction
from itertools import combinations
from math import inf

import pytest

import ppdm_duck as ppdm
from ppdm_duck.kernels.greedy import border
from tests.helpers import naive
from tests.helpers.naive import count_support, create_rows, group_into_sets

MIN_COUNT = 4


def find_minima(options, key):
    scores = {option: key(option) for option in options}
    return [option for option, score in scores.items() if score == min(scores.values())]


def delete_item(baskets, indices, item):
    return tuple(items - {item} if n in indices else items for n, items in enumerate(baskets))


class NaiveMethod:
    """A subclass orders the secrets in `rank_secret`, and lists next states in `list_moves`."""

    def __init__(self, baskets, secrets):
        self.original, self.secrets = tuple(map(frozenset, baskets)), list(map(frozenset, secrets))
        frequent = map(frozenset, naive.mine_itemsets(baskets, MIN_COUNT))
        self.non_sensitive = [
            itemset for itemset in frequent if not any(map(itemset.issuperset, secrets))
        ]
        self.border = [
            itemset
            for itemset in self.non_sensitive
            if not any(map(itemset.__lt__, self.non_sensitive))
        ]

    def list_releases(self):
        pending, releases = {(self.original, None)}, set()
        while pending:
            next_pending = set()
            for state, current in pending:
                exposed = [
                    secret for secret in self.secrets if count_support(state, secret) >= MIN_COUNT
                ]
                releases |= set() if exposed else {state}
                next_secrets = find_minima(
                    exposed,
                    lambda itemset, state=state: self.rank_secret(
                        len(itemset), count_support(state, itemset)
                    ),
                )
                for secret in [current] if current in exposed else next_secrets:
                    supporting = [n for n, items in enumerate(state) if secret <= items]
                    next_pending |= {
                        (after, secret) for after in self.list_moves(state, secret, supporting)
                    }
            pending = next_pending
        return releases


class NaiveBorder(NaiveMethod):
    def rank_secret(self, length, support):
        return -length, support

    def list_moves(self, state, secret, supporting):
        def compute_weight(itemset):
            before, current_count = (
                count_support(self.original, itemset),
                count_support(state, itemset),
            )
            if current_count > MIN_COUNT:
                return Fraction(before - current_count + 1, before - MIN_COUNT)
            return len(self.border) + 1 + MIN_COUNT - current_count

        def compute_impact(cell):
            return sum(
                compute_weight(itemset)
                for itemset in self.border
                if {cell[1]} <= itemset <= state[cell[0]]
            )

        cells = [(index, item) for index in supporting for item in secret]
        return [
            delete_item(state, [index], item) for index, item in find_minima(cells, compute_impact)
        ]


class NaiveMaxMin(NaiveMethod):
    def rank_secret(self, length, support):
        return support, -length

    def list_moves(self, state, secret, supporting):
        supports = {itemset: count_support(state, itemset) for itemset in self.border}
        min_supports = {
            item: min((supports[itemset] for itemset in supports if item in itemset), default=inf)
            for item in secret
        }
        maxmin = [
            itemset for itemset in supports if supports[itemset] == max(min_supports.values())
        ]
        cells = [
            (n, item)
            for n in supporting
            for item in find_minima(secret, lambda item: -min_supports[item])
        ]
        best_cells = find_minima(
            cells, lambda cell: sum({cell[1]} <= itemset <= state[cell[0]] for itemset in maxmin)
        )
        return [delete_item(state, [index], item) for index, item in best_cells]


class NaiveAlgo2bMin(NaiveMethod):
    def rank_secret(self, length, support):
        return -length, -support

    def list_moves(self, state, secret, supporting):
        def count_lost(after):
            return sum(count_support(after, itemset) < MIN_COUNT for itemset in self.non_sensitive)

        choices = combinations(supporting, len(supporting) - MIN_COUNT + 1)
        for indices in find_minima(choices, lambda indices: sum(len(state[n]) for n in indices)):
            yield from find_minima(
                [delete_item(state, indices, item) for item in secret], count_lost
            )


@pytest.mark.parametrize(
    ("method", "naive_method"),
    [("border", NaiveBorder), ("maxmin", NaiveMaxMin), ("algo2b_min", NaiveAlgo2bMin)],
)
@pytest.mark.parametrize("seed", range(8))
def test_release_matches_naive_implementation(method, naive_method, seed):
    rng = random.Random(seed)
    baskets = [rng.sample("abcdefg", rng.randint(2, 6)) for _ in range(22)]
    frequent = naive.mine_itemsets(baskets, MIN_COUNT + 1, 3)
    rare = [
        itemset
        for itemset in sorted(frequent)
        if len(itemset) > 1 and frequent[itemset] < MIN_COUNT + 4
    ]
    first = rng.choice(rare)
    overlapping = [
        itemset for itemset in rare if {*itemset} & {*first} not in (set(), {*itemset}, {*first})
    ]
    secrets = [first, rng.choice(overlapping)]
    options = {"min_count": MIN_COUNT, "margin": 0, "method": method}
    release = ppdm.hide(create_rows(baskets), list(map(list, secrets)), **options)
    assert (
        tuple(map(frozenset, group_into_sets(release.data)))
        in naive_method(baskets, secrets).list_releases()
    )


@pytest.mark.parametrize(
    ("method", "lost"), [("algo2b", 1), ("algo2b_min", 0), ("border", 0), ("maxmin", 0)]
)
def test_greedy_methods_preserve_itemset_that_algo2b_loses(method, lost):
    rows = create_rows("abx*2 abyz*2 ax*2 b*4 a*3")
    release = ppdm.hide(rows, [["a", "b"]], min_count=4, margin=0, method=method)
    assert release.audit.lost.height == lost


@pytest.mark.parametrize("method", ["border", "maxmin"])
def test_too_many_evaluations_raise_too_large_error(monkeypatch, method):
    monkeypatch.setattr(border, "MAX_EVALUATIONS", 100)
    with pytest.raises(ppdm.TooLargeError, match="Use search"):
        ppdm.hide(create_rows("abc*30"), [["a", "b"]], min_count=5, method=method)
