"""The audit against brute force, on releases that another tool might have made."""

import os
import random
from collections import Counter

import polars as pl
import pytest

import ppdm_duck as ppdm
from tests.helpers import naive
from tests.helpers.naive import count_support, create_rows, read_itemset_counts, read_rule_counts

SECRETS = [["a", "b"], ["c", "d", "e"]]


def generate_distorted_baskets(seed):
    """Return baskets, and a release with deletions, insertions and emptied baskets."""
    generator = random.Random(seed)
    before = [set(basket) for basket in naive.create_random_baskets(seed, items="abcdef")] + [
        set("abcdef")
    ]
    after = [basket ^ set(generator.sample("abcdef", generator.randint(0, 1))) for basket in before]
    return before, [basket for basket in after if basket]


def is_non_sensitive(items):
    return not any(set(secret) <= set(items) for secret in SECRETS)


@pytest.mark.parametrize("seed", range(5))
def test_side_effects_match_brute_force(seed):
    before, after = generate_distorted_baskets(seed)
    options = {"min_support": 0.1, "min_confidence": 0.6}
    audit = ppdm.audit(create_rows(before), create_rows(after), SECRETS, **options)
    min_count_before, min_count_after = (
        naive.compute_min_count(0.1, before),
        naive.compute_min_count(0.1, after),
    )

    old, new = (
        naive.mine_itemsets(before, min_count_before),
        naive.mine_itemsets(after, min_count_after),
    )
    non_sensitive = set(filter(is_non_sensitive, old))
    assert read_itemset_counts(audit.lost) == {
        itemset: old[itemset] for itemset in non_sensitive - set(new)
    }
    assert read_itemset_counts(audit.ghosts) == {
        itemset: new[itemset] for itemset in set(new) - set(old)
    }
    assert audit.itemset_damage.sensitive_count == len(old) - len(non_sensitive)
    assert audit.misses_cost == len(non_sensitive - set(new)) / len(non_sensitive)
    assert audit.artifacts == len(set(new) - set(old)) / len(new)
    assert audit.passed == all(tuple(secret) not in new for secret in SECRETS)

    old, new = (
        naive.mine_rules(before, min_count_before, 0.6),
        naive.mine_rules(after, min_count_after, 0.6),
    )
    lost = {rule for rule in set(old) - set(new) if is_non_sensitive(rule[0] + rule[1])}
    assert set(read_rule_counts(audit.lost_rules)) == lost
    assert set(read_rule_counts(audit.ghost_rules)) == set(new) - set(old)

    old, new = (Counter(item for basket in side for item in basket) for side in (before, after))
    assert audit.dissimilarity == ((old - new) + (new - old)).total() / old.total()


def test_secrets_table_has_measures_of_each_secret(any_kind):
    before, after = create_rows("ab*4 a*2 b c*3"), create_rows("ab*2 a*4 b c*3")
    secrets = [ppdm.Rule(["a"], ["b"]), ["b", "a"], ["c"]]
    rule, itemset, item = any_kind("audit", before, after, secrets, min_support=0.3).to_dicts()
    assert rule == {
        "secret": ["a", "b"],
        "antecedent": ["a"],
        "consequent": ["b"],
        "hidden": True,
        "threshold": 3,
        "count_before": 4,
        "count_after": 2,
        "support_before": 0.4,
        "support_after": 0.2,
        "confidence_before": 4 / 6,
        "confidence_after": 2 / 6,
        "lift_before": pytest.approx(0.4 / (0.6 * 0.5)),
        "lift_after": pytest.approx(0.2 / (0.6 * 0.3)),
        "returns_at": 0.2,
        "status": "hidden",
    }
    assert (itemset["confidence_before"], itemset["lift_after"]) == (None, rule["lift_after"])
    assert not item["hidden"]


def test_mining_at_returns_at_finds_the_secret():
    release = ppdm.hide(create_rows("ab*9 c*8"), [["a", "b"]], min_count=8, margin=0)
    mined = ppdm.itemsets(release.data, min_support=release.audit.secrets["returns_at"][0])
    assert ("a", "b") in read_itemset_counts(mined)


def test_item_variants_count_as_the_same_item(surface):
    audit = surface(
        "audit", create_rows("ab*4"), create_rows("ab*2 Ab*2"), [["a", "b"]], min_count=3
    )
    assert audit["hidden", "count_after"].rows() == [(False, 4)]


def test_hiding_failure_and_weakness():
    before, after = create_rows("abc*3 def*3 gh*3 ij"), create_rows("ab*3 ac*3 bc*3 de*3 gh*3 ij")
    audit = ppdm.audit(
        before, after, [list(word) for word in ("abc", "def", "gh", "ij")], min_count=3
    )
    assert (audit.hiding_failure, audit.weakness) == (1 / 3, 1 / 2)


def test_sql_side_effects_match_python(in_sql):
    tables = [*map(create_rows, generate_distorted_baskets(1)), SECRETS]
    options = {"min_support": 0.1, "min_confidence": 0.6}
    audit = ppdm.audit(*tables, **options)
    for name in ("lost", "ghosts", "lost_rules", "ghost_rules"):
        assert in_sql("audit", *tables, **options, result=name).equals(getattr(audit, name))
    summary = in_sql("audit", *tables, **options, result="summary")
    for name in ("hiding_failure", "misses_cost", "artifacts", "dissimilarity", "weakness"):
        assert summary[name].item() == getattr(audit, name)


def test_released_items_are_cast_to_the_original_type():
    before = create_rows([[1, 2]] * 3)
    audit = ppdm.audit(before, before.cast(pl.String), [[1, 2]], min_count=3)
    assert (audit.passed, audit.lost.height, audit.dissimilarity) == (False, 0, 0)


def test_hide_does_not_run_the_audit(monkeypatch):
    monkeypatch.delattr(ppdm.Audit, "_fetch_frames")
    release = ppdm.hide(create_rows("ab*3"), [["a", "b"]], min_count=2)
    assert count_support(naive.group_into_sets(release.data), "ab") == 1
    assert "Release" in repr(release)


def test_audit_rejects_file_modified_after_hide(tmp_path):
    create_rows("ab*3").write_parquet(file := tmp_path / "orders.parquet")
    release = ppdm.hide(file, [["a", "b"]], min_count=2)
    os.utime(file, (0, 0))
    with pytest.raises(ppdm.DataError, match="changed"):
        _ = release.audit.lost


def test_printed_audit_escapes_markup_in_items():
    secret = ["<script>", "[bold]x\x1b[2J"]
    audit = ppdm.audit(create_rows([secret]), create_rows([secret]), [secret], min_count=1)
    assert "FAILED: 0 of 1" in repr(audit)
    assert "[bold]x\\x1b[2J" in repr(audit)
    assert "&lt;script&gt;" in audit._repr_html_()


def test_printed_audit_handles_too_many_itemsets():
    audit = ppdm.hide(create_rows([range(40)] * 3), [[0, 1]], min_count=2).audit
    assert "PASSED" in repr(audit)
    assert "too many patterns" in repr(audit)
