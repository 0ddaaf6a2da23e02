"""Hiding and auditing of sequences, verified by brute force."""

from math import ceil
from pathlib import Path
from random import Random

import numpy as np
import polars as pl
import pytest

import ppdm_duck as ppdm
from ppdm_duck.sequences import audit, hide, methods, mine
from ppdm_duck.sequences.notation import format_pattern, parse_pattern
from tests.sequences.reference import (
    build_events,
    generate_sequences,
    get_pattern_counts,
    group_sequences,
    list_subsequences,
    mine_by_brute_force,
    normalize_pattern,
    parse_events,
)

each_method = pytest.mark.parametrize("method", methods.METHODS)
A_THEN_B = [["a", "b"]]


@each_method
@pytest.mark.parametrize("seed", range(12))
def test_hide_and_audit_match_brute_force(method, seed):
    rng = Random(seed)
    sequences = generate_sequences(rng, 30, max_length=rng.choice([2, 4]))
    events, before = build_events(sequences), mine_by_brute_force(sequences, 6)
    secrets = rng.sample(sorted(before), 3)
    release = hide(events, secrets, min_support=0.2, method=method, margin=0)

    remaining = group_sequences(release.data)
    after = mine_by_brute_force(remaining, ceil(len(remaining) / 5))
    assert not set(secrets) & set(after)
    assert release.data.height + release.edits.height == events.height
    kept_rows = events.join(release.edits, events.columns, "anti")
    assert group_sequences(kept_rows) == remaining
    non_sensitive = {p: n for p, n in before.items() if not set(secrets) & list_subsequences(p)}
    for result in (release.audit, audit(events, release.data, secrets, min_support=0.2)):
        assert result.passed
        assert get_pattern_counts(result.lost) == {
            p: n for p, n in non_sensitive.items() if p not in after
        }
        assert get_pattern_counts(result.ghosts) == {
            p: n for p, n in after.items() if p not in before
        }
        assert result.secrets["count_after"].to_list() == [
            mine_by_brute_force(remaining, 1).get(secret, 0) for secret in secrets
        ]


@each_method
def test_zero_margin_leaves_secret_one_below_threshold(method):
    for seed in range(10):
        sequences = generate_sequences(Random(seed), 20, "abc", 5)
        secret = Random(seed).choice(
            [p for p in sorted(mine_by_brute_force(sequences, 6)) if len(p) > 1]
        )
        release = hide(build_events(sequences), [secret], min_count=4, margin=0, method=method)
        assert mine_by_brute_force(group_sequences(release.data), 1)[normalize_pattern(secret)] == 3


@each_method
def test_hide_keeps_events_outside_all_occurrences(method):
    release = hide(parse_events("b-a-a-b-a"), A_THEN_B, min_count=1, method=method)
    assert release.edits.height <= 2
    assert not {0, 20} & set(release.edits["order"])


def test_msa_edits_sequence_with_fewest_occurrences_and_msra_a_random_one():
    events = parse_events("a-a-b-b a-c-c-c-c-b a-b-b")

    def get_edited_sequences(**options):
        return tuple(hide(events, A_THEN_B, min_count=3, margin=0, **options).edits["sequence"])

    assert get_edited_sequences(method="msa") == (1,)
    assert {get_edited_sequences(method="msra", seed=seed)[0] for seed in range(20)} == {0, 1, 2}


def test_sdrf_deletes_item_shared_by_secrets():
    events, secrets = parse_events("a-b*2 a-c*2 a-b-c"), [["a", "b"], ["a", "c"]]
    assert hide(events, secrets, min_count=3, margin=0, method="sdrf").edits.rows() == [(4, 0, "a")]


def test_search_preserves_patterns_that_msa_loses():
    events = parse_events("a-b-c*4 a-c b-c a-b-d-e a-b-f-g a-b-h-i a*5 b*5")
    assert hide(events, A_THEN_B, min_count=5, margin=0).audit.lost.is_empty()
    assert hide(events, A_THEN_B, min_count=5, margin=0, method="msa").audit.lost.height


def test_search_succeeds_when_pattern_limit_is_exceeded(monkeypatch):
    monkeypatch.setattr(methods, "_MAX_PRESERVED_PATTERNS", 3)
    assert hide(parse_events("a-b-c-d*5"), A_THEN_B, min_count=3, margin=0).edits.height == 3


def test_target_count_varies_within_margin_and_ignores_row_order():
    events = parse_events("a-b*150 c*50")
    releases = [hide(events, A_THEN_B, min_count=100, seed=seed) for seed in range(8)]
    counts = {release.audit.secrets["count_after"][0] for release in releases}
    assert len(counts) > 2
    assert counts <= set(range(80, 91))
    forward, backward = (hide(rows, A_THEN_B, min_count=100) for rows in (events, events.reverse()))
    assert forward.data.equals(backward.data)
    assert hide(parse_events("a-b c*99"), A_THEN_B, min_support=0.07).edits.is_empty()


@each_method
def test_threshold_excludes_emptied_sequences(method):
    remaining = hide(
        parse_events("a*50 b*50"), [["a"]], min_support=0.2, margin=0, method=method
    ).data
    assert 5 * remaining["item"].eq("a").sum() < remaining.height


def test_search_avoids_emptying_sequences():
    release = hide(parse_events("a-a*4 a-b*4"), [["a"]], min_count=5, margin=0)
    assert release.data["sequence"].n_unique() == 8


@each_method
def test_secret_matches_all_case_and_whitespace_variants(method):
    events = build_events([[["a", "A "], ["b", "B"]], [["A"], ["B"]]])
    release = hide(events, [[" a", "B"]], min_count=1, method=method)
    assert all(len(sequence) == 1 for sequence in group_sequences(release.data))
    assert not audit(events, events, A_THEN_B, min_count=2)


def test_release_has_no_order_gaps_deleted_categories_or_extra_columns():
    events = parse_events("c-a-d*3").with_columns(
        pl.col("item").cast(pl.Enum(list("acd"))), price=1
    )
    released = hide(events, [["a"]], min_count=1).data
    assert released.rows() == [(n, *event) for n in range(3) for event in [(1, "c"), (2, "d")]]
    assert released.schema["item"] == pl.String
    assert list(hide(events.to_pandas(), [["a"]], min_count=1).data["item"].cat.categories) == [
        *"cd"
    ]


def test_release_of_chronological_log_is_sorted_by_sequence():
    log = parse_events("a-b-c*6").sort("order", "sequence")
    released = hide(log, A_THEN_B, min_count=5).data
    assert released.equals(released.sort("sequence", "order"))


def test_search_limits_pattern_count_for_long_sequences(monkeypatch):
    pattern_counts, original_search = [], methods.search_deleted_events

    def spy_on_search(problem, patterns, *args):
        pattern_counts.append(patterns.size)
        return original_search(problem, patterns, *args)

    monkeypatch.setattr(methods, "search_deleted_events", spy_on_search)
    steps = np.arange(4000)
    events = pl.DataFrame({"sequence": steps % 4, "order": steps, "item": steps % 5})
    assert hide(events, [[1, 2, 3]], min_count=2).audit.passed
    assert 0 < max(pattern_counts) < 5000


def test_numeric_items_match_across_dtypes():
    events = parse_events("1-2*3")
    floats = events.cast({"item": pl.Float64})
    assert hide(floats, [[1, "2"]], min_count=1).edits.height == 3
    assert not audit(events, floats, [[1, 2]], min_count=3)
    assert not audit(floats, events, [[1, 2]], min_count=3)


@pytest.mark.parametrize(
    ("secrets", "options", "message"),
    [
        ([["a", "bb"]], {}, '"bb" is not in the data; the closest matches are "b"'),
        ([], {}, "no secrets"),
        ("a -> b", {}, "^The secrets or patterns name no file"),
        (["a", "b"], {}, "list of itemsets"),
        ([["a", []]], {}, "list of itemsets"),
        ([{"a", "b"}], {}, "list of itemsets"),
        (pl.DataFrame({"itemset": [["a"]]}), {}, 'column "pattern"'),
        (A_THEN_B, {"keep": ["price"]}, "keep must be empty"),
        (A_THEN_B, {"method": "swa"}, "search, msa, msra, sdrf"),
        (A_THEN_B, {"method": "msa", "effort": 2}, "effort"),
        (A_THEN_B, {"margin": 0.6}, "margin"),
    ],
)
def test_hide_rejects_invalid_secrets_and_options(secrets, options, message):
    with pytest.raises(ppdm.PpdmError, match=message):
        hide(parse_events("a-b"), secrets, min_count=1, **options)


@pytest.mark.parametrize(("events", "secrets"), [("a-b", [["a", "z"]]), ("a", []), ("", A_THEN_B)])
def test_missing_ignore_accepts_absent_secrets(events, secrets):
    release = hide(parse_events(events), secrets, min_count=1, missing="ignore")
    assert release.edits.is_empty()
    assert "PASSED" in repr(release.audit)


def test_hide_raises_recount_error_when_method_fails(monkeypatch):
    monkeypatch.setitem(methods.METHODS, "search", lambda method_input: np.empty(0, np.int32))
    with pytest.raises(ppdm.RecountError):
        hide(parse_events("a-b"), A_THEN_B, min_count=1)


def test_pattern_notation_round_trips_and_rejects_malformed_text():
    assert parse_pattern("skim milk,tea->jam") == [["skim milk", "tea"], ["jam"]]
    special_characters = [["a -> b", 'say "hi"'], ["x,y"], ['5" nail', "p => q"], ["-"], [">"]]
    assert parse_pattern(format_pattern(special_characters)) == special_characters
    for text in ["", "a ->", "-> b", "a => b", "a,, b", '"a -> b']:
        with pytest.raises(ppdm.SecretError, match="a, b -> c"):
            parse_pattern(text)


@pytest.mark.parametrize("out", ["shared.csv", "shared.parquet", "shared.spmf"])
def test_cli_mines_hides_and_audits(run, out):
    events = parse_events("1-23-4*6 4-1*3")
    events.write_csv("events.csv")
    assert "1 -> 2, 3 -> 4" in run("sequences", "mine", "events.csv", "--min-count=6")[1]
    run("sequences", "mine", "events.csv", "--min-count=7", "--out=mined.csv")
    flags = ["--secret=1 -> 2, 3", "--secrets=mined.csv", "--min-count=4"]
    assert run("sequences", "audit", "events.csv", "events.csv", *flags)[0] == 1
    command = ["sequences", "hide", "events.csv", *flags, "--edits=edits.csv"]
    assert "Lost" in run(*command, "--dry-run")[1]
    assert not Path("edits.csv").exists()
    assert run(*command, f"--out={out}")[0] == 0
    assert "--force" in run(*command, f"--out={out}")[2]
    assert "also an input" in run(*command, "--out=events.csv", "--force")[2]
    assert "3 of 3 hidden" in run("sequences", "audit", "events.csv", out, *flags)[1]
    assert mine(out, min_count=4, max_len=1).height == 2
