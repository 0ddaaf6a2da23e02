"""DSA, checked against the paper's example and a naive version that marks one pair at a time."""

import random
from fractions import Fraction
from hashlib import md5
from itertools import combinations

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import ppdm_duck as ppdm
from ppdm_duck.engine.steps import Step
from ppdm_duck.hiding import pattern_sharing
from tests.helpers import naive
from tests.helpers.naive import create_rows, read_itemset_counts

PAPER_ROWS = create_rows("ABCD ABC ABD ACD ABC BD")


@pytest.fixture
def rules():
    return ppdm.rules(PAPER_ROWS, min_count=2, min_confidence=0.3)


def create_itemset_table(spec):
    return pl.DataFrame({"itemset": naive.parse_baskets(spec)})


def get_blocked(shared):
    return {"".join(itemset) for itemset in shared.blocked["itemset"]}


def block_naively(patterns, secrets, seed):
    """Return the itemsets to block, marking one pair at a time."""

    def rank_pair(pair):
        secret_count = sum(set(pair) <= secret for secret in uncovered)
        key = "".join(sorted(md5(item.encode()).hexdigest() for item in pair))
        cost = sum(set(pair) <= pattern for pattern in non_sensitive)
        return (
            Fraction(cost, secret_count),
            -secret_count,
            md5(f"{seed}/{key}".encode()).hexdigest(),
        )

    non_sensitive = [
        itemset for itemset in patterns if not any(secret <= itemset for secret in secrets)
    ]
    minimal = {secret for secret in secrets if not any(other < secret for other in secrets)}
    blocked = {secret for secret in minimal if len(secret) < 3}
    while uncovered := [
        itemset for itemset in minimal if not any(part <= itemset for part in blocked)
    ]:
        pairs = (pair for secret in uncovered for pair in combinations(secret, 2))
        blocked.add(frozenset(min(pairs, key=rank_pair)))
    return blocked


def test_paper_example_blocks_cheapest_pair():
    frequent = ppdm.itemsets(PAPER_ROWS, min_count=2)
    shared = ppdm.hide_patterns(frequent, [ppdm.Rule(["A", "B"], ["C"])])
    # The paper marks AB, which also removes ABD. BC removes no other pattern.
    assert get_blocked(shared) == {"BC"}
    assert set(read_itemset_counts(frequent)) - set(read_itemset_counts(shared.patterns)) == {
        ("B", "C"),
        ("A", "B", "C"),
    }
    assert (shared.side_effect_factor, shared.recovery_factor) == (1 / 12, 0)


def test_paper_example_blocks_backward_inference():
    frequent = ppdm.itemsets(PAPER_ROWS, min_count=2)
    shared = ppdm.hide_patterns(frequent, [["A", "C"]])
    removed = set(read_itemset_counts(frequent)) - set(read_itemset_counts(shared.patterns))
    assert removed == {tuple("AC"), tuple("ABC"), tuple("ACD")}
    assert shared.side_effect_factor == 0


@pytest.mark.parametrize("seed", range(12))
def test_result_matches_naive_implementation(seed):
    rng, rows = (
        random.Random(seed),
        create_rows(naive.create_random_baskets(seed, basket_count=150)),
    )
    if seed % 2:
        mined = ppdm.rules(rows, min_count=3, min_confidence=0.4)
        patterns = [
            {*antecedent, *consequent}
            for antecedent, consequent in mined["antecedent", "consequent"].rows()
        ]
    else:
        mined = ppdm.itemsets(rows, min_count=3)
        patterns = list(map(set, mined["itemset"].to_list()))
    lengths = rng.choices([1, 2, 3, 4], [1, 2, 16, 6], k=rng.randint(1, 12))
    secrets = [frozenset(rng.sample("abcdefgh", length)) for length in lengths]
    shared = ppdm.hide_patterns(mined, secrets, seed=seed, missing="ignore")

    blocked = block_naively(patterns, secrets, seed)
    is_shared = [not any(part <= pattern for part in blocked) for pattern in patterns]
    non_sensitive = sum(not any(secret <= pattern for secret in secrets) for pattern in patterns)
    assert set(map(frozenset, shared.blocked["itemset"].to_list())) == blocked
    assert_frame_equal(shared.patterns, mined.filter(is_shared))
    assert shared.side_effect_factor == (non_sensitive - sum(is_shared)) / max(non_sensitive, 1)
    assert shared.recovery_factor == 0


def test_marked_pair_is_reused_across_secrets():
    mined = create_itemset_table("ab ac bc ad bd abc abd")
    assert get_blocked(ppdm.hide_patterns(mined, [list("abc"), list("abd")])) == {"ab"}
    assert get_blocked(ppdm.hide_patterns(mined, [list("abc"), list("bc")])) == {"bc"}
    assert get_blocked(ppdm.hide_patterns(mined, [list("abc"), list("c")])) == {"c"}


def test_seed_breaks_ties_independently_of_order():
    mined, secrets = create_itemset_table("ab ac bc abc"), [list("abc")]
    blocked_by_seed = [
        get_blocked(ppdm.hide_patterns(mined, secrets, seed=seed)) for seed in range(4)
    ]
    assert len(set.union(*blocked_by_seed)) > 1
    assert (
        get_blocked(ppdm.hide_patterns(mined.reverse(), [list("cba")], seed=0))
        == blocked_by_seed[0]
    )


def test_secrets_match_normalized_items():
    mined = pl.DataFrame({"itemset": [["Tea ", "jam"], ["JAM", "tea", "egg"], ["egg", "jam"]]})
    assert ppdm.hide_patterns(mined, [["tea", " Jam"]]).patterns.equals(mined[2:])


def test_rules_match_on_items_of_both_sides():
    sides = {"antecedent": ["ab", "c", "a", "a"], "consequent": ["c", "ab", "bc", "c"]}
    mined = pl.DataFrame({name: list(map(list, side)) for name, side in sides.items()})
    assert ppdm.hide_patterns(mined, [["a", "b"]]).patterns.equals(mined[3:])


@pytest.mark.parametrize(
    "convert", [pl.DataFrame.lazy, pl.DataFrame.to_pandas, pl.DataFrame.to_arrow]
)
def test_result_keeps_dataframe_type_columns_and_order(rules, convert):
    mined = rules.reverse().with_row_index("position")
    shared = ppdm.hide_patterns(convert(mined), [list("ABC")])
    assert type(shared.patterns) is type(shared.blocked) is type(convert(mined))
    items = pl.concat_list("antecedent", "consequent").list
    actual = pl.DataFrame(
        shared.patterns.collect() if convert is pl.DataFrame.lazy else shared.patterns
    )
    assert_frame_equal(actual, mined.filter(~(items.contains("B") & items.contains("C"))))


def test_relation_input_returns_relation(connection):
    mined = connection.sql("select [1, n] as itemset, n::tinyint as n from range(2, 5) as t(n)")
    shared = ppdm.hide_patterns(mined, [[3]]).patterns
    assert (shared.types, shared.fetchall()) == (mined.types, [([1, 2], 2), ([1, 4], 4)])


def test_sql_macro_matches_python(rules, in_sql):
    mined, secrets = rules.with_row_index("position"), [list("ABC"), list("ABD")]
    shared = ppdm.hide_patterns(mined, secrets, seed=3)
    assert_frame_equal(in_sql("hide_patterns", mined, secrets, seed=3), shared.patterns)
    assert in_sql("hide_patterns", mined, secrets, seed=3, result="blocked").equals(shared.blocked)
    summary = in_sql("hide_patterns", mined, secrets, seed=3, result="summary").row(0, named=True)
    assert summary == {name: getattr(shared, name) for name in summary}


@pytest.mark.parametrize("extension", ["csv", "parquet"])
def test_cli_reads_output_of_rules_command(rules, run, extension):
    PAPER_ROWS.write_csv("lines.csv")
    run("rules", "lines.csv", "--min-count=2", "--min-confidence=0.3", f"--out=rules.{extension}")
    status, output, _ = run(
        "hide-patterns", f"rules.{extension}", "--secret=A, B => C", "--out=out.parquet"
    )
    assert status == 0
    assert "recovery factor 0.00%" in output
    expected = ppdm.hide_patterns(rules, [list("ABC")]).patterns
    assert_frame_equal(pl.read_parquet("out.parquet"), expected, check_row_order=False)
    assert run("hide-patterns", "out.parquet", "--secret=A", "--out=out.parquet")[0] == 2


def test_empty_input_is_accepted(rules):
    assert ppdm.hide_patterns(rules.clear(), [list("ABC")], missing="ignore").patterns.is_empty()
    assert ppdm.hide_patterns(rules, [], missing="ignore").patterns.equals(rules)


@pytest.mark.parametrize(
    ("mined", "secrets", "message"),
    [
        (create_itemset_table("ab"), [["a", "z"]], '"z" is not in the data'),
        (create_itemset_table("ab"), [], "no secrets"),
        (pl.DataFrame({"itemset": [["a"], None]}), [["a"]], "Pattern 2 is empty"),
        (create_rows("ab"), [["a"]], 'column "itemset"'),
    ],
)
def test_invalid_input_error_names_cause(in_sql, mined, secrets, message):
    with pytest.raises(ppdm.PpdmError, match=message):
        ppdm.hide_patterns(mined, secrets)
    with pytest.raises(ppdm.PpdmError, match=message):
        in_sql("hide_patterns", mined, secrets)


@pytest.mark.parametrize("secret", ["ab", "abc"])
def test_verification_rejects_inferable_secret(monkeypatch, secret):
    def block_too_little(matches, _seed):
        where = "true" if len(secret) > 2 else "false"
        return Step("blocked", f"from $secrets where {where}", {"secrets": matches.patterns.rows})

    monkeypatch.setattr(pattern_sharing, "_select_blocked_itemsets", block_too_little)
    with pytest.raises(ppdm.RecountError):
        ppdm.hide_patterns(create_itemset_table("ab ac bc abc"), [list(secret)])


def test_repr_contains_no_item():
    assert "tea" not in repr(ppdm.hide_patterns(pl.DataFrame({"itemset": [["tea"]]}), [["tea"]]))
