"""Exposure, compared with a brute-force ranking of itemsets."""

import random
from fractions import Fraction
from math import ceil, prod

import polars as pl
import pytest

import ppdm_duck as ppdm
from ppdm_duck.auditing import comparison, exposure
from ppdm_duck.auditing.display import build_exposure_report
from tests.helpers import naive
from tests.helpers.naive import count_support, create_rows

SECRETS = [["a", "b"], ["c", "d", "e"], ["f", "g"], ["h"], ["a", "b", "c"]]


def mine_measures(baskets, threshold, secret):
    """Return the count and lift of `secret`, if mined, and of each non-sensitive peer."""
    min_count = min(threshold, max(3, ceil(threshold / 5)))
    frequent = naive.mine_itemsets(baskets, min_count, len(secret))
    supports = {itemset: Fraction(count, len(baskets)) for itemset, count in frequent.items()}
    measures = {
        itemset: (count, supports[itemset] / prod(supports[item,] for item in itemset))
        for itemset, count in frequent.items()
        if len(itemset) == len(secret)
    }
    non_sensitive = [
        measure
        for itemset, measure in measures.items()
        if not any(set(other) <= set(itemset) for other in SECRETS)
    ]
    return measures.get(tuple(secret)), non_sensitive


def rank_by_brute_force(baskets, stores, secret, min_support, has_threshold=True):
    threshold = naive.compute_min_count(min_support, baskets)
    secret_measures, non_sensitive = mine_measures(baskets, threshold, secret)
    infrequent_counts = [
        count for count, _ in non_sensitive if count < threshold or not has_threshold
    ]
    yield (
        "support",
        None,
        secret_measures and sum(count >= secret_measures[0] for count in infrequent_counts),
        len(infrequent_counts),
    )
    if len(secret) == 1:
        yield from ((probe, None, None, None) for probe in ("high lift", "low lift", "slice"))
        return
    yield (
        "high lift",
        None,
        secret_measures and sum(lift >= secret_measures[1] for _, lift in non_sensitive),
        len(non_sensitive),
    )
    yield (
        "low lift",
        None,
        secret_measures and sum(lift <= secret_measures[1] for _, lift in non_sensitive),
        len(non_sensitive),
    )

    min_length = sorted(map(len, baskets))[ceil(len(baskets) * 0.75) - 1]
    groups = {
        f"baskets of {min_length} or more items": [
            each for each in baskets if len(each) >= min_length
        ]
    }
    for basket, store in zip(baskets, stores, strict=True):
        groups.setdefault(f"store = {store}", []).append(basket)
    group_ranks = []
    for name, members in groups.items():
        secret_measures, non_sensitive = mine_measures(
            members, max(5, naive.compute_min_count(min_support, members)), secret
        )
        if secret_measures:
            group_ranks.append(
                (
                    sum(lift >= secret_measures[1] for _, lift in non_sensitive),
                    -len(non_sensitive),
                    name,
                )
            )
    ahead, negated_total, name = min(group_ranks, default=(None, None, None))
    yield "slice", name, ahead, negated_total and -negated_total


def generate_store_baskets(seed):
    baskets = [
        set(each)
        for each in naive.create_random_baskets(seed, basket_count=300, items="abcdefghijk")
    ]
    stores = random.Random(seed).choices("xyz", [10, 5, 1], k=len(baskets))
    rows = create_rows(baskets)
    return baskets, stores, rows.with_columns(store=pl.Series(stores).gather(rows["basket"]))


def list_expected_rows(baskets, stores, *options):
    return [
        (secret, *row)
        for secret in SECRETS
        for row in rank_by_brute_force(baskets, stores, secret, *options)
    ]


@pytest.mark.parametrize(("seed", "min_support"), list(enumerate([0.1, 0.2, 0.05, 0.3, 0.005])))
def test_exposure_matches_brute_force(seed, min_support):
    baskets, stores, released = generate_store_baskets(seed)
    # Nothing but the items' names may come from the original.
    audit = ppdm.audit(create_rows("abcdefgh"), released, SECRETS, min_support=min_support)
    assert audit.exposure.rows() == list_expected_rows(baskets, stores, min_support)


def test_without_a_threshold_all_itemsets_are_ranked_by_count():
    baskets, _, rows = generate_store_baskets(7)
    secrets = [secret for secret in SECRETS if len(secret) > 1]
    audit = ppdm.audit(rows, rows, secrets, max_lift=1, damage_support=0.1)
    pairs = [pair for pair in naive.mine_itemsets(baskets, 6, 2) if len(pair) == 2]
    counts = [count_support(baskets, pair) for pair in pairs if list(pair) not in secrets]
    ahead = sum(count >= count_support(baskets, "ab") for count in counts)
    assert audit.exposure.row(0) == (["a", "b"], "support", None, ahead, len(counts))


def test_sql_exposure_matches_python(in_sql):
    baskets, stores, rows = generate_store_baskets(1)
    ranks = in_sql("audit", rows, rows, SECRETS, min_support=0.1, by=["store"], result="exposure")
    assert ranks.columns == ["secret", "probe", "slice", "innocent_ahead", "innocent_total"]
    assert ranks.rows() == list_expected_rows(baskets, stores, 0.1)


def test_exposure_merges_item_variants_and_keeps_input_type():
    baskets, stores, rows = generate_store_baskets(2)
    uppercased = rows.with_columns(pl.col("item").str.to_uppercase() + " ")
    released = pl.concat([rows[::2], uppercased[1::2], uppercased[::3]])
    audit = ppdm.audit(rows.to_arrow(), released, SECRETS, min_support=0.1)
    assert pl.from_arrow(audit.exposure).equals(audit.exposures)
    assert audit.exposures.rows() == list_expected_rows(baskets, stores, 0.1)


@pytest.mark.parametrize(("released", "total"), [("ab*2 cd*9", 1), ("cd*9", 1), ("", 0)])
def test_secret_below_search_count_has_no_rank(released, total):
    ranks = ppdm.audit(
        create_rows("ab cd"), create_rows(released), [["a", "b"]], min_count=10
    ).exposure
    assert ranks["innocent_ahead"].to_list() == [None] * 4
    assert ranks["innocent_total"].to_list() == [total, total, total, None]


def test_dense_data_is_mined_from_a_higher_count(monkeypatch):
    monkeypatch.setattr(exposure, "MAX_ITEMSETS", 1000)
    rows = create_rows([range(300)] * 10 + [[0, 1, 2]] * 20 + [[3, 4, 5]] * 25)
    ranks = ppdm.audit(rows, rows, [[0, 1, 2], list(range(100, 140))], min_count=40).exposure
    support_ranks = ranks.filter(probe="support").select("innocent_ahead", "innocent_total")
    assert support_ranks.rows() == [(1, 1), (None, 0)]


def test_group_limit_keeps_groups_with_highest_secret_counts(monkeypatch):
    monkeypatch.setattr(exposure, "MAX_GROUPS", 1)
    rows = create_rows("ab*4 c*20 ab*9 cde*30").with_columns(store=pl.col("basket") // 24)
    ranks = ppdm.audit(rows, rows, [["a", "b"]], min_count=10).exposure
    assert ranks.filter(probe="slice")["slice"].item() == "store = 1"


def test_exposure_report_lists_most_exposed_first():
    rows = create_rows("ab*8 cd*4 ef*6 c*9 d*9")
    audit = ppdm.audit(rows, rows, [["a", "f"], ["c", "d"], ["a", "b"]], min_count=10)
    lines = [
        " ".join(line.split()) for line in build_exposure_report(audit).render_text().splitlines()
    ]
    assert [line for line in lines if ", " in line[:3]] == [
        "c, d 1 of 1 1 of 1 0 of 1 0 of 1 baskets of 2 or more items",
        "a, b 0 of 1 1 of 1 0 of 1 1 of 1 baskets of 2 or more items",
        "a, f - - - - -",
    ]


def test_printing_an_audit_does_not_compute_exposure(monkeypatch):
    monkeypatch.delattr(comparison, "plan_exposure")
    rows = create_rows("ab*2 c")
    assert "PASSED" in repr(ppdm.audit(rows, rows, [["a", "b"]], min_count=3))
