"""Limits on lift and confidence, checked against recounts in exact fractions."""

import math
import random
import statistics
from fractions import Fraction

import polars as pl
import pytest

import ppdm_duck as ppdm
from ppdm_duck import Rule
from ppdm_duck.hiding.ratio_limits import MAX_PEER_COUNT
from tests.helpers import naive
from tests.helpers.naive import count_support, create_random_baskets, create_rows, group_into_sets

A_TO_B = Rule(["a"], ["b"])
BASKETS = "ab*40 abc*30 abcd*10 bc*30 a*20 b*10 c*20 d*40 e*200"


def list_items(secret):
    return [*secret.antecedent, *secret.consequent] if isinstance(secret, Rule) else list(secret)


def compute_lift(baskets, secret):
    is_rule = isinstance(secret, Rule)
    factors = [secret.antecedent, secret.consequent] if is_rule else [[item] for item in secret]
    expected = math.prod(
        Fraction(count_support(baskets, factor), len(baskets)) for factor in factors
    )
    return count_support(baskets, list_items(secret)) / (len(baskets) * expected or 1)


def compute_confidence(baskets, secret):
    items = list_items(secret)
    is_rule = isinstance(secret, Rule)
    antecedents = [secret.antecedent] if is_rule else [set(items) - {item} for item in items]
    return max(
        Fraction(count_support(baskets, items), count_support(baskets, antecedent) or 1)
        for antecedent in antecedents
    )


MEASURES = {"max_lift": compute_lift, "max_confidence": compute_confidence}


def satisfies_limits(baskets, secret, limits):
    return all(
        MEASURES[name](baskets, secret) <= Fraction(str(limit)) for name, limit in limits.items()
    )


def create_job(seed):
    """Return baskets, overlapping itemsets or rules, and one or all_limits ratio limits."""
    rng = random.Random(seed)
    baskets = create_random_baskets(seed, basket_count=240)
    frequent = sorted(
        items for items in naive.mine_itemsets(baskets, 8, max_len=4) if len(items) > 1
    )
    secrets = []
    for itemset in rng.sample(frequent, rng.randint(1, 5)):
        items, split_index = rng.sample(itemset, len(itemset)), rng.randrange(1, len(itemset))
        secrets.append(Rule(items[:split_index], items[split_index:]) if seed % 2 else items)
    all_limits = {"max_lift": rng.choice([0.5, 0.8, 1]), "max_confidence": rng.choice([0.1, 0.3])}
    return baskets, secrets, dict(rng.sample(sorted(all_limits.items()), rng.randint(1, 2)))


def create_clustered_baskets(seed):
    """Return baskets with weakly correlated clusters of items, and a strong pair: a and b."""
    rng = random.Random(seed)
    baskets = []
    for _ in range(1500):
        cluster = rng.choice(["cdef", "ghij", "klmn"])
        items = [item for item in "abcdefghijklmn" if rng.random() < 0.04 + 0.4 * (item in cluster)]
        baskets.append({*items, *("ab" if rng.random() < 0.12 else "")} or {"z"})
    return baskets


def compute_typical_band(baskets, secret, min_count):
    def list_log_supports(itemset):
        return sorted(math.log(count_support(baskets, [item]) / len(baskets)) for item in itemset)

    frequent = naive.mine_itemsets(baskets, min_count, max_len=len(secret))
    non_sensitive = [
        items for items in frequent if len(items) == len(secret) and set(items) != set(secret)
    ]
    non_sensitive.sort(
        key=lambda items: math.dist(list_log_supports(items), list_log_supports(secret))
    )
    lifts = [compute_lift(baskets, items) for items in non_sensitive[:MAX_PEER_COUNT]]
    lower, _, upper = statistics.quantiles(lifts, method="inclusive")
    return lower, upper


@pytest.mark.parametrize("seed", range(16))
def test_hide_satisfies_ratio_limits_without_emptying_baskets(seed):
    baskets, secrets, limits = create_job(seed)
    threshold = {"min_count": 12} if seed % 3 == 0 else {}
    release = ppdm.hide(create_rows(baskets), secrets, margin=0, **limits, **threshold)
    after = group_into_sets(release.data)
    assert all(satisfies_limits(after, secret, limits) for secret in secrets)
    assert not threshold or all(count_support(after, list_items(secret)) < 12 for secret in secrets)
    assert len(after) == len(baskets)


@pytest.mark.parametrize("seed", range(8))
def test_hide_satisfies_ratio_limits_in_every_group(seed):
    baskets, secrets, limits = create_job(seed)
    rows = create_rows(baskets).with_columns(
        store=pl.col("basket") % 3, late=pl.col("basket") > 150
    )
    by = ["store", "late"]
    released = ppdm.hide(rows, secrets, by=by, keep=by, **limits).data
    assert all(satisfies_limits(group_into_sets(released), secret, limits) for secret in secrets)
    for columns in (["store"], ["late"], by):
        for group in map(group_into_sets, released.partition_by(columns)):
            for secret in secrets:
                assert count_support(group, list_items(secret)) < 5 or satisfies_limits(
                    group, secret, limits
                )


@pytest.mark.parametrize(
    "limits", [{"max_lift": 1.2}, {"max_confidence": 0.25}, {"max_lift": "typical"}], ids=str
)
def test_release_is_independent_of_surface_and_row_order(surface, limits):
    rows = create_rows([sorted(basket) for basket in create_clustered_baskets(0)])
    secrets = [A_TO_B, Rule(["c"], ["d"])]
    expected = ppdm.hide(rows, secrets, **limits).data
    shuffled = rows.sample(fraction=1, shuffle=True, seed=1)
    released = surface("hide", shuffled, secrets[::-1], **limits)
    assert released.height < rows.height
    assert released.sort("basket", "item").equals(expected)


@pytest.mark.parametrize("limits", [{"max_lift": 1.2}, {"max_confidence": 0.25}], ids=str)
def test_audit_fails_original_and_passes_release(surface, limits):
    rows = create_rows(BASKETS)
    released = ppdm.hide(rows, [A_TO_B], **limits).data
    assert surface("audit", rows, rows, [A_TO_B], **limits)["hidden"].to_list() == [False]
    assert surface("audit", rows, released, [A_TO_B], **limits)["hidden"].to_list() == [True]


@pytest.mark.parametrize(
    ("secret", "limits"),
    [
        (A_TO_B, {"max_lift": 1.2}),
        (A_TO_B, {"max_confidence": 0.25}),
        (Rule(["a", "b"], ["c", "d"]), {"max_lift": 2}),
        (Rule(["a", "c"], ["b"]), {"max_confidence": 0.5}),
        (["a", "b", "c"], {"max_lift": 2}),
    ],
    ids=str,
)
def test_single_secret_has_no_redundant_deletion(secret, limits):
    release = ppdm.hide(create_rows(BASKETS), [secret], margin=0, **limits)
    after = group_into_sets(release.data)
    assert satisfies_limits(after, secret, limits)
    is_redundant = []
    for basket, item in release.edits["basket", "item"].rows():
        after[basket].add(item)
        is_redundant.append(satisfies_limits(after, secret, limits))
        after[basket].remove(item)
    assert is_redundant
    assert not any(is_redundant)


def test_count_equal_to_limit_needs_no_edit():
    release = ppdm.hide(create_rows("ab*30 a*70 c*11"), [A_TO_B], max_confidence=0.3, margin=0)
    assert release.edits.is_empty()


def test_margin_draws_target_below_ratio_limit():
    rows = create_rows("ab*900 a*100")
    releases = [ppdm.hide(rows, [A_TO_B], max_confidence=0.5, seed=seed) for seed in range(4)]
    counts = {count_support(group_into_sets(release.data), "ab") for release in releases}
    assert counts <= set(range(400, 451))
    assert len(counts) > 1


def test_co_occurring_items_get_equal_deletions():
    edits = ppdm.hide(create_rows("ab*100 c*300"), [["a", "b"]], max_lift=3, margin=0).edits
    assert sorted(edits["item"].value_counts()["count"]) == [33, 34]


def test_max_confidence_deletes_from_consequent():
    edits = ppdm.hide(create_rows(BASKETS), [A_TO_B], max_confidence=0.25, margin=0).edits
    assert edits["item"].to_list() == ["b"] * 55


def test_deletions_are_proportional_across_basket_lengths():
    rows = create_rows("ab*50 abc*50 abcde*50 abcdefgh*50")
    after = group_into_sets(ppdm.hide(rows, [A_TO_B], max_confidence=0.4, margin=0).data)
    assert [count_support(after[start : start + 50], "ab") for start in range(0, 200, 50)] == [
        20
    ] * 4


@pytest.mark.parametrize("seed", range(4))
def test_typical_lift_is_in_interquartile_range_of_peers(seed):
    baskets = create_clustered_baskets(seed)
    rows, secret = create_rows(baskets), ["a", "b"]
    lower, upper = compute_typical_band(baskets, secret, naive.compute_min_count(0.01, baskets))
    after = group_into_sets(ppdm.hide(rows, [secret], max_lift="typical").data)
    assert lower <= compute_lift(after, secret) <= upper < compute_lift(baskets, secret)

    original_audit = ppdm.audit(rows, rows, [secret], max_lift="typical")
    expected = count_support(baskets, "a") * count_support(baskets, "b") / len(baskets)
    assert not original_audit.passed
    assert original_audit.checks["highest"].item() == math.floor(upper * expected)


def test_protected_item_is_not_deleted():
    release = ppdm.hide(create_rows(BASKETS), [A_TO_B], max_confidence=0.5, protect=["b"])
    assert set(release.edits["item"]) == {"a"}
    assert compute_confidence(group_into_sets(release.data), A_TO_B) <= 0.5


def test_unreachable_ratio_limit_fails_recount():
    with pytest.raises(ppdm.RecountError, match="Protect less"):
        ppdm.hide(create_rows(BASKETS), [A_TO_B], max_lift=1, protect=["a", "b"])


def test_list_layout_gives_same_release_as_rows():
    rows = create_rows(BASKETS)
    lists = rows.group_by("basket", maintain_order=True).agg("item")
    released = ppdm.hide(lists, [A_TO_B], max_lift=1.2).data
    assert released.explode("item", empty_as_null=False).equals(
        ppdm.hide(rows, [A_TO_B], max_lift=1.2).data
    )


@pytest.mark.parametrize("max_lift", [1.2, "typical"])
@pytest.mark.parametrize("others", [[], [["a", "b"]]], ids=["alone", "beside another"])
def test_missing_ignore_accepts_secret_with_absent_items(max_lift, others):
    rows, absent = create_rows(create_clustered_baskets(0)), [["a", "x"], [*"stuvwxy"]]
    release = ppdm.hide(rows, [*absent, *others], max_lift=max_lift, missing="ignore")
    assert release.audit._verdicts["hidden"].to_list() == [True] * (2 + len(others))
    assert release.edits.is_empty() == (not others)


def test_single_item_secret_uses_threshold_only():
    rows = create_rows("ab*30 ad*30 bd*30 cd*30 e*200")
    after = group_into_sets(
        ppdm.hide(rows, [["d"], ["a", "b"], ["a", "d"]], min_count=25, max_lift=1).data
    )
    assert count_support(after, "d") < 25
    assert max(compute_lift(after, "ab"), compute_lift(after, "ad")) <= 1
    assert len(after) == 320


def test_single_item_secret_requires_threshold(surface):
    with pytest.raises(ppdm.PpdmError, match="one item has no lift"):
        surface("hide", create_rows(BASKETS), [["a"]], max_lift=2)


def test_typical_lift_requires_enough_peers(surface):
    with pytest.raises(ppdm.PpdmError, match="at least 4 non-sensitive frequent itemsets"):
        surface("hide", create_rows("ab*20 ac*20"), [["a", "b"]], max_lift="typical")


def test_published_methods_reject_ratio_limits(surface):
    with pytest.raises(ppdm.PpdmError, match="iga"):
        surface("hide", create_rows(BASKETS), [A_TO_B], max_lift=2, method="iga")
