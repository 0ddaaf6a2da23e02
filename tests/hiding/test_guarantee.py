"""Every deletion method satisfies the limits on random jobs."""

import random
from math import floor

import pytest

import ppdm_duck as ppdm
from ppdm_duck.mining import shortest
from tests.helpers import naive
from tests.helpers.naive import count_support, create_random_baskets, create_rows, group_into_sets
from tests.hiding.parameters import (
    DELETION_METHODS,
    DISCLOSURE_METHODS,
    pair_with_seeds,
    pair_with_surfaces,
)


def create_job(seed):
    rng = random.Random(seed)
    baskets = create_random_baskets(seed, basket_count=120)
    frequent = sorted(naive.mine_itemsets(baskets, 5, max_len=3))
    return baskets, [list(secret) for secret in rng.sample(frequent, rng.randint(1, 5))], rng


@pytest.mark.parametrize(
    ("method", "seed"), pair_with_seeds(DELETION_METHODS, default=12, others=3)
)
def test_release_hides_every_secret_by_deletion_only(method, seed):
    baskets, secrets, rng = create_job(seed)
    rows, support, margin = (
        create_rows(baskets),
        rng.choice([0.01, 0.07, 0.2]),
        rng.choice([0, 0.1]),
    )
    release = ppdm.hide(rows, secrets, min_support=support, margin=margin, method=method)
    after = group_into_sets(release.data)
    threshold = naive.compute_min_count(support, after)
    assert all(count_support(after, secret) < threshold for secret in secrets)
    assert all(count_support(after, secret) <= (1 - margin) * threshold for secret in secrets)
    assert release.data.equals(
        rows.join(release.edits, ["basket", "item"], "anti", maintain_order="left")
    )
    assert release.edits.is_unique().all()
    assert set(release.edits["item"]) <= {item for secret in secrets for item in secret}
    assert len(after) == len(baskets) or any(len(secret) == 1 for secret in secrets)


@pytest.mark.parametrize(
    ("method", "surface"),
    pair_with_surfaces(
        default=["python", "lazy", "pandas", "arrow", "relation", "sql", "cli"], others=["sql"]
    ),
)
def test_release_is_independent_of_surface_and_row_order(request, method, surface):
    call = request.getfixturevalue(surface)
    baskets, secrets, _ = create_job(3)
    rows = create_rows(baskets)
    expected = ppdm.hide(rows, secrets, min_support=0.05, method=method).data
    shuffled = rows.sample(fraction=1, shuffle=True, seed=1)
    released = call("hide", shuffled, secrets[::-1], min_support=0.05, method=method)
    assert released.equals(
        shuffled.join(expected, ["basket", "item"], "semi", maintain_order="left")
    )


def test_target_counts_are_spread_over_margin():
    pairs = [[2 * n, 2 * n + 1] for n in range(40)]
    release = ppdm.hide(create_rows(pairs * 120), pairs, min_count=100, method="iga")
    target_counts = set(release.audit.secrets["count_after"])
    assert target_counts <= set(range(80, 91))
    assert len(target_counts) > 7


@pytest.mark.parametrize("method", DELETION_METHODS)
def test_seed_determines_edited_baskets(method):
    def list_edited_baskets(seed):
        release = ppdm.hide(
            create_rows("ab*60"), [["a", "b"]], min_count=30, method=method, seed=seed
        )
        return release.edits["basket"].to_list()

    assert list_edited_baskets(1) == list_edited_baskets(1) != list_edited_baskets(2)
    unseeded = list_edited_baskets(None)
    assert unseeded != list(range(len(unseeded)))


@pytest.mark.parametrize(
    ("method", "seed"), pair_with_seeds(DISCLOSURE_METHODS, default=0, others=2)
)
def test_disclosure_limits_remaining_fraction(method, seed):
    baskets, secrets, _ = create_job(seed)
    after = group_into_sets(
        ppdm.hide(create_rows(baskets), secrets, disclosure=0.25, method=method).data
    )
    assert all(
        count_support(after, secret) <= floor(count_support(baskets, secret) / 4)
        for secret in secrets
    )


@pytest.mark.parametrize("seed", range(3))
def test_search_loses_no_more_than_other_methods(seed):
    baskets, secrets, _ = create_job(seed)
    lost = {}
    for method in DELETION_METHODS:
        release = ppdm.hide(create_rows(baskets), secrets, min_count=5, margin=0, method=method)
        lost[method] = len(
            naive.find_lost_itemsets(baskets, group_into_sets(release.data), secrets, 5)
        )
    assert lost["search"] == min(lost.values())


def test_search_preserves_shortest_itemsets_above_itemset_limit(monkeypatch):
    monkeypatch.setattr(shortest, "MAX_ITEMSETS", 40)
    rows = create_rows("abx*5 abcdefg*10 b*9")
    after = group_into_sets(ppdm.hide(rows, [["a", "b"]], min_count=5, margin=0).data)
    assert count_support(after, "ab") == 4
    assert count_support(after, "ax") == 5 or count_support(after, "bx") == 5
