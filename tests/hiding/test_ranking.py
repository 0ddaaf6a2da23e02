"""The ranking methods, several on the worked example of Oliveira and Zaïane (2006)."""

from collections import Counter

import pytest

import ppdm_duck as ppdm
from tests.helpers.naive import count_support, create_rows, group_into_sets

ROWS = create_rows("ABCD ABC ABD ACD ABC BD")
SECRETS = [ppdm.Rule(["A", "B"], ["D"]), ppdm.Rule(["A", "C"], ["D"])]


def test_iga_deletes_least_frequent_shared_item_from_highest_degree_basket(surface):
    released = surface("hide", ROWS, SECRETS, method="iga", disclosure=0.5)
    assert released.equals(create_rows("ABC ABC ABD ACD ABC BD"))


@pytest.mark.parametrize(
    ("disclosure", "edited", "remaining_count"), [(0.5, [2, 3], 1), (0, [0, 2, 3], 0)]
)
@pytest.mark.parametrize("seed", range(3))
def test_swa_edits_shortest_baskets_once_each(disclosure, edited, remaining_count, seed):
    release = ppdm.hide(ROWS, SECRETS, method="swa", disclosure=disclosure, seed=seed)
    assert release.edits["basket"].to_list() == edited
    assert release.audit.secrets["count_after"].to_list() == [remaining_count, remaining_count]
    assert release.audit.passed


def test_swa_accepts_disclosure_per_secret(surface):
    after = group_into_sets(
        surface(
            "hide",
            create_rows("ab*8 cd*8"),
            [list("cd"), list("ab")],
            method="swa",
            disclosure=[0.25, 1],
        )
    )
    assert (count_support(after, "cd"), count_support(after, "ab")) == (2, 8)


def test_swa_edits_same_fraction_of_each_window(surface):
    rows = create_rows("ab*4 abc*2 abcd*2")
    options = {"method": "swa", "disclosure": 0.5}
    whole, windowed = (
        [
            {"a", "b"} <= basket
            for basket in group_into_sets(
                surface("hide", rows, [["a", "b"]], **options, **window_option)
            )
        ]
        for window_option in ({}, {"window": 4})
    )
    assert whole == [False] * 4 + [True] * 4
    assert (sum(windowed[:4]), windowed[4:]) == (2, [False, False, True, True])


def test_audit_fails_partial_disclosure_above_threshold():
    audit = ppdm.hide(ROWS, SECRETS, method="iga", disclosure=0.5, min_count=1).audit
    assert not audit.passed
    assert audit.hiding_failure == 1


@pytest.mark.parametrize(
    ("method", "expected"),
    [
        ("naive", "ABCD ABC A A ABC BD"),
        ("minfia", "ABCD ABC AB AC ABC BD"),
    ],
)
def test_naive_and_minfia_edit_lowest_degree_baskets(method, expected):
    rows = create_rows("ABCD ABC ABD ACD ABC BD AC")  # so that D is rarer than C
    release = ppdm.hide(rows, SECRETS, method=method, disclosure=0.5)
    assert release.data.equals(create_rows(f"{expected} AC"))


def list_edits(rows, secrets, method, **options):
    release = ppdm.hide(create_rows(rows), secrets, method=method, margin=0, **options)
    return release.edits["basket", "item"].rows()


def test_maxfia_and_algo2b_delete_most_frequent_item_from_different_baskets():
    job = "abwxy abcd a*2 cd*2", [list("ab"), list("cd")]
    assert (0, "a") in list_edits(*job, "maxfia", min_count=2)
    assert (1, "a") in list_edits(*job, "algo2b", min_count=2)


@pytest.mark.parametrize("method", ["rra", "algo2c"])
def test_round_robin_distributes_deletions_evenly(method):
    edits = list_edits("abcx*40", [list("abc")], method, min_count=11)
    assert Counter(item for _, item in edits) == dict.fromkeys("abc", 10)


@pytest.mark.parametrize(("method", "is_by_degree"), [("rra", 1), ("ra", 1), ("algo2c", 0)])
def test_rra_and_ra_edit_highest_degree_baskets(method, is_by_degree):
    edits = list_edits("abcd*20 ab*20", [list("ab"), list("cd")], method, min_count=21)
    assert ({basket for basket, _ in edits} == set(range(20))) == is_by_degree


def test_ra_chooses_random_victims():
    victims = Counter(item for _, item in list_edits("abcx*300", [list("abc")], "ra", min_count=1))
    assert all(70 < victims[item] < 130 for item in "abc")
    assert len(set(victims.values())) > 1
