"""Count intervals when mining and auditing a blocked release."""

import random
from fractions import Fraction

import polars as pl
import pytest

import ppdm_duck as ppdm
from tests.helpers import naive


def create_blocked_table(certain, possible):
    cells = [
        (number, *((item, None) if item in low else (None, item)))
        for number, (low, high) in enumerate(zip(certain, possible, strict=True))
        for item in sorted(high)
    ]
    return pl.DataFrame(cells, schema=["basket", "item", "ppdm_unknown"], orient="row")


@pytest.fixture(scope="module")
def basket_bounds():
    possible, rng = [set(basket) for basket in naive.create_random_baskets(3)], random.Random(3)
    return [
        {i for i in sorted(basket) if i > "d" or rng.random() < 0.7} for basket in possible
    ], possible


@pytest.fixture
def call_with_intervals(surface, request):
    """Call the interface, with `intervals` set for SQL, whose macros must expect unknowns."""
    extra_options = {"intervals": True} if request.node.callspec.params["surface"] == "sql" else {}
    return lambda *arguments, **options: surface(*arguments, **options, **extra_options)


def test_support_returns_lower_and_upper_bounds(call_with_intervals, basket_bounds):
    patterns = [["a"], ["a", "e"], ["e", "f"], ["q"]]
    actual = call_with_intervals("support", create_blocked_table(*basket_bounds), patterns)
    counts = [
        tuple(naive.count_support(baskets, pattern) for baskets in basket_bounds)
        for pattern in patterns
    ]
    assert actual["count_low", "count_high"].rows() == counts
    assert actual["support_low"].to_list() == [low / 60 for low, _ in counts]


def test_itemsets_returns_all_possibly_frequent_itemsets(call_with_intervals, basket_bounds):
    actual = call_with_intervals("itemsets", create_blocked_table(*basket_bounds), min_support=0.05)
    assert {tuple(itemset): (low, high) for itemset, low, high, *_ in actual.rows()} == {
        itemset: (naive.count_support(basket_bounds[0], itemset), high)
        for itemset, high in naive.mine_itemsets(basket_bounds[1], 3).items()
    }


def test_rules_returns_all_possibly_confident_rules(call_with_intervals, basket_bounds):
    expected = {}
    for (left, right), (high, antecedent_count, _) in naive.mine_rules(
        basket_bounds[1], 3, 0
    ).items():
        max_confidence = Fraction(high, max(high, naive.count_support(basket_bounds[0], left)))
        if max_confidence >= Fraction(3, 5):
            expected[left, right] = (
                naive.count_support(basket_bounds[0], left + right) / antecedent_count,
                float(max_confidence),
            )
    actual = call_with_intervals(
        "rules", create_blocked_table(*basket_bounds), min_count=3, min_confidence=0.6
    )
    assert {(tuple(row[0]), tuple(row[1])): row[-2:] for row in actual.rows()} == expected


def test_confidence_interval_matches_survey_example():
    # Blocking c in one basket and a in another takes a => c from 100% to between 60% and 100%.
    possible = [set(basket) for basket in ["ac", "ac", "abc", "ac", "ac"]]
    certain = [set(basket) for basket in ["ac", "a", "bc", "ac", "ac"]]
    rules = ppdm.rules(create_blocked_table(certain, possible), min_count=5).filter(
        antecedent=["a"]
    )
    assert rules["confidence_low", "confidence_high"].rows() == [(0.6, 1.0)]


@pytest.mark.parametrize("layout", ["rows", "lists"])
def test_unknowns_round_trip_through_csv_and_are_printed(run, layout):
    rows = naive.create_rows("ab*4 a*3").with_columns(
        pl.col("item").replace({"a": "007", "b": "08"})
    )
    (rows if layout == "rows" else rows.group_by("basket").agg("item")).write_parquet("in.parquet")
    common_options = [
        "--secret",
        "007 => 08",
        "--min-count",
        1,
        "--min-confidence",
        0.5,
        "--layout",
        layout,
    ]
    assert (
        "Blocked 2 items"
        in run("hide", "in.parquet", *common_options, "--margin=0", "--method=cr", "--out=out.csv")[
            1
        ]
    )
    assert ppdm.support("out.csv", [["007", "08"]], layout=layout).row(0)[1:3] == (3, 5)
    for command in ("itemsets", "rules"):
        assert "support_low" in run(command, "out.csv", "--min-count=1", "--layout", layout)[1]
    assert run("audit", "in.parquet", "out.csv", *common_options, "--hidden-by", "interval")[0] == 0


def test_other_functions_reject_blocked_release(surface, basket_bounds):
    release, secrets = create_blocked_table(*basket_bounds), [["a", "e"]]
    for function, tables, options in [
        ("inverted_file", [release], {}),
        ("hide", [release], {"min_count": 2}),
        ("audit", [naive.create_rows(basket_bounds[1]), release], {"min_count": 2}),
    ]:
        with pytest.raises(ppdm.PpdmError, match=r"blocked\s+release"):
            surface(function, *tables, secrets, **options)


def test_macro_rejects_blocked_release_without_intervals_option(in_sql, basket_bounds):
    with pytest.raises(ppdm.DataError, match="intervals := true"):
        in_sql("itemsets", create_blocked_table(*basket_bounds), min_count=2)


def test_audit_counts_uncertain_rules_as_lost_and_possible_itemsets_as_ghosts(basket_bounds):
    certain, possible = basket_bounds
    original = [low if number % 2 else possible[number] for number, low in enumerate(certain)]
    release, common_options = (
        create_blocked_table(*basket_bounds),
        {"min_count": 3, "min_confidence": 0.6},
    )
    audit = ppdm.audit(
        naive.create_rows(original), release, [["g", "h"]], hidden_by="interval", **common_options
    )
    before = naive.mine_rules(original, 3, 0.6)
    assert set(naive.read_rule_counts(audit.lost_rules)) == {
        (left, right)
        for left, right in before
        if not {"g", "h"} <= {*left, *right}
        and naive.count_support(certain, left + right)
        < max(3, Fraction(3, 5) * naive.count_support(possible, left))
    }
    ghosts = set(naive.mine_itemsets(possible, 3)) - set(naive.mine_itemsets(original, 3))
    assert set(map(tuple, audit.ghosts["itemset"].to_list())) == ghosts != set()


@pytest.mark.parametrize("option", [{"kind": "closed"}, {"top_k": 3}, {"min_lift": 0}])
def test_advanced_options_are_rejected_for_blocked_release(basket_bounds, option):
    with pytest.raises(ppdm.OptionError, match="no meaning for a blocked"):
        ppdm.rules(create_blocked_table(*basket_bounds), min_count=2, **option)
