"""The methods that hide by confidence or by blocking, checked against brute force."""

import random
from fractions import Fraction

import polars as pl
import pytest

import ppdm_duck as ppdm
from ppdm_duck.hiding.methods import METHODS
from tests.helpers import naive

RULE_BASED_METHODS = [name for name, method in METHODS.items() if method.hidden_by != "support"]
PREDICTION_METHODS = [name for name in RULE_BASED_METHODS if METHODS[name].secret_form == "item"]
SECRETS = [ppdm.Rule(["a"], ["b"])]


def read_certain_and_possible(release):
    """Return the baskets as sets: once without their unknowns, and once with them."""
    rows = release if "ppdm_unknown" in release else release.with_columns(ppdm_unknown=None)
    baskets = rows.group_by("basket").agg("item", "ppdm_unknown").sort("basket").rows()
    certain = [set(items) - {None} for _, items, _ in baskets]
    return certain, [{*items, *unknown} - {None} for _, items, unknown in baskets]


def is_minable(certain, possible, antecedent, consequent, min_count, min_confidence):
    count = naive.count_support(certain, [*antecedent, *consequent])
    return count >= min_count and count >= Fraction(min_confidence) * naive.count_support(
        possible, antecedent
    )


def run_hide(spec, secrets, method, **options):
    options = {"min_count": 1, "min_confidence": 0.5, "margin": 0} | options
    return ppdm.hide(naive.create_rows(spec), secrets, method=method, **options)


def list_edits(spec, secrets, method, action=None, **options):
    """Return the original basket and the item of each edit."""
    baskets, edits = naive.parse_baskets(spec), run_hide(spec, secrets, method, **options).edits
    return sorted(
        ("".join(baskets[basket]), item)
        for basket, item, edit_action in edits.rows()
        if action in (None, edit_action)
    )


@pytest.mark.parametrize(("seed", "method"), list(enumerate(RULE_BASED_METHODS)))
def test_overlapping_secrets_reach_targets_with_declared_edit_type(method, seed):
    baskets = naive.create_random_baskets(seed, basket_count=90, max_len=4)
    baskets += [["y"], ["z"]] * 90
    rows, before = naive.create_rows(baskets), [set(basket) for basket in baskets]
    rules = random.Random(seed).sample(sorted(naive.mine_rules(before, 4, 0.4)), 4)
    secrets = [ppdm.Rule(*rule) for rule in rules]
    if method in PREDICTION_METHODS:
        secrets = [[item] for item in sorted({consequent[0] for _, consequent in rules})[:2]]
        rules = [
            (antecedent, (item,))
            for [item] in secrets
            for antecedent in naive.list_subsets(set("abcdefghyz") - {item}, 5)
        ]
    margin = Fraction(seed % 2, 10)
    options = {"min_count": 4, "min_confidence": 0.4}
    release = ppdm.hide(rows, secrets, method=method, margin=margin, **options)

    certain, possible = read_certain_and_possible(release.data)
    scale = 1 - margin
    confidence = 0 if method == "gih" else scale * Fraction(2, 5)
    assert not any(is_minable(certain, possible, *rule, scale * 4, confidence) for rule in rules)
    assert release.audit.passed
    versions = list(zip(before, certain, possible, strict=True))
    assert all(
        {
            "delete": low == high <= original,
            "insert": low == high >= original,
            "block": low <= original <= high,
        }[METHODS[method].edit_type.name]
        for original, low, high in versions
    )
    changed = {
        (index, item)
        for index, (original, low, high) in enumerate(versions)
        for item in (original ^ low) | (original ^ high)
    }
    assert changed == set(release.edits["basket", "item"].rows()) != set()


@pytest.mark.parametrize(("method", "secrets"), [("algo1a", SECRETS), ("isl_block", [["b"]])])
def test_release_is_independent_of_surface(surface, in_python, method, secrets):
    rows = naive.create_rows("ab*5 abc*2 a*2 ac c*9 b*2 cd*3")
    options = {"min_count": 2, "min_confidence": 0.5, "method": method}
    shuffled = rows.sample(fraction=1, shuffle=True, seed=1)
    released, expected = (
        surface("hide", shuffled, secrets, **options),
        in_python("hide", rows, secrets, **options),
    )
    assert released.sort(pl.all()).equals(expected.sort(pl.all()))


def test_hiding_one_rule_does_not_expose_another():
    # a => c starts hidden, at 3 of 7, and deleting a to hide d => a raises it above 0.5 again.
    secrets = [ppdm.Rule(["a"], ["c"]), ppdm.Rule(["d"], ["a"])]
    after = naive.group_into_sets(run_hide("ac*3 ad*4", secrets, "algo1b").data)
    assert not any(is_minable(after, after, *rule, 1, 0.5) for rule in ["ac", "da"])


def test_algo1a_prefers_baskets_with_fewest_missing_items():
    secret = [ppdm.Rule(["a", "b"], ["c"])]
    assert list_edits("abc ab axy ac z", secret, "algo1a") == [("axy", "b")]


def test_algo1a_avoids_completing_another_secret():
    secrets = [*SECRETS, ppdm.Rule(["c"], ["a"])]
    assert list_edits("ab a c xy", secrets, "algo1a") == [("xy", "a")]


def test_algo1b_deletes_from_consequent_and_algo2a_from_least_frequent_subset():
    spec = "ab*2 abx*4 b*3"
    assert list_edits(spec, SECRETS, "algo1b", min_confidence=0.8) == [("ab", "b")] * 2
    assert {item for _, item in list_edits(spec, SECRETS, "algo2a", min_confidence=0.8)} == {"a"}


@pytest.mark.parametrize("method", ["pda", "wsda", "mcr"])
def test_side_effect_methods_preserve_non_sensitive_rule(method):
    options = {"min_count": 2, "min_confidence": 0.7}
    spec, action = "abc abxy bc a*0", "block" if method == "mcr" else None
    spec += " x y q"
    assert list_edits(spec, SECRETS, method, action, **options) == [("abxy", "b")]
    assert list_edits(spec, SECRETS, "algo1b", **options) == [("abc", "b")]


def test_pda_chooses_victim_by_side_effects():
    secret, options = [ppdm.Rule(["a"], ["b", "c"])], {"min_count": 2, "min_confidence": 0.6}
    # a => b has a slack of 1, and a => c of 0.
    assert list_edits("abc*2 ab bc*5", secret, "pda", **options) == [("abc", "b")]


def test_mcr2_minimizes_information_loss():
    spec, options = "ab*2 ac*2 c xy", {"min_count": 2}
    assert list_edits(spec, SECRETS, "mcr2", "block absent", **options) == [("xy", "a")]


def test_isl_and_dsr_edit_shortest_baskets():
    spec = "ab abx a y wz"
    assert list_edits(spec, [["b"]], "isl", min_count=2, min_confidence=0.6) == [("y", "a")]
    assert list_edits(spec, [["b"]], "dsr", min_count=2, min_confidence=0.6) == [("ab", "b")]
    assert list_edits(spec, [["b"]], "dsr_block", "block", min_count=2) == [("ab", "b")]
    options = {"min_count": 2, "min_confidence": 0.6}
    assert list_edits(spec, [["b"]], "isl_block", "block absent", **options) == [("y", "a")]


def test_gih_cr_and_cr2_block_expected_cells():
    spec, options = "ab abx a b*0 z ay", {"min_count": 2}
    assert list_edits(spec + " bz", SECRETS, "gih", "block", **options) == [("ab", "a")]
    assert list_edits(spec, SECRETS, "cr", "block", **options) == [("ab", "b")]
    assert list_edits(spec, SECRETS, "cr2", "block absent", **options) == [("z", "a")]


@pytest.mark.parametrize("method", ["cr", "cr2"])
def test_decoys_equal_blocked_cells_in_number_and_context(method):
    spec = "ab*30 a*20 c*40"
    present, absent = (
        list_edits(spec, SECRETS, method, action) for action in ("block", "block absent")
    )
    assert len(present) == len(absent) > 0
    assert {basket for basket, _ in (absent if method == "cr" else present)} == {"a"}


@pytest.mark.parametrize("method", ["cr", "mcr"])
def test_decoys_have_same_basket_lengths_as_blocked_cells(method):
    spec = "ab*4 abx*4 abxy*4 abxyz*40 a*10 ax*20 axy*10"
    present, absent = (
        list_edits(spec, SECRETS, method, action) for action in ("block", "block absent")
    )
    assert len({basket for basket, _ in present}) > 1
    assert [basket.replace("b", "") for basket, _ in present] == [basket for basket, _ in absent]


@pytest.mark.parametrize("method", ["algo1a", "cr"])
@pytest.mark.parametrize("layout", ["rows", "lists"])
def test_release_is_sorted_and_deduplicated(in_python, in_sql, method, layout):
    rows = naive.create_rows("bxa*4 zaa zc*6").reverse()
    if layout == "lists":
        rows = rows.group_by("basket", maintain_order=True).agg("item")
    options = {"min_count": 1, "min_confidence": 0.5, "method": method}
    released = in_python("hide", rows, SECRETS, **options)
    assert in_sql("hide", rows, SECRETS, **options).equals(released)
    if layout == "rows":
        cells = released.select("basket", pl.coalesce(pl.exclude("basket"))).rows()
        assert cells == sorted(set(cells))
    else:
        assert all(items == sorted(set(items)) for items in released["item"].to_list())


def test_onehot_layout_supports_insertion_but_not_blocking(in_python, in_sql):
    flags = pl.DataFrame({"a": [1, 1, 0, 0, 0], "b": [1, 1, 0, 0, 0], "c": [0, 0, 1, 1, 1]})
    options = {
        "layout": "onehot",
        "basket": None,
        "min_count": 1,
        "min_confidence": 0.6,
        "margin": 0,
    }
    for call in (in_python, in_sql):
        assert call("hide", flags, SECRETS, method="algo1a", **options).sum().row(0) == (4, 2, 3)
        with pytest.raises(ppdm.OptionError, match="requires layout='rows' or 'lists'"):
            call("hide", flags, SECRETS, method="cr", **options)


def test_blocking_replaces_all_variants_with_most_frequent():
    rows = pl.DataFrame({"basket": [1, 1, 2, 2, 3, 4], "item": ["a", "B ", "a", "b", "a", "b"]})
    release = ppdm.hide(rows, SECRETS, method="gih", min_count=1).data
    certain, _ = read_certain_and_possible(release)
    assert not any({"a", "b"} <= {item.strip().lower() for item in basket} for basket in certain)
    assert set(release["ppdm_unknown"].drop_nulls()) in ({"a"}, {"b"})


@pytest.mark.parametrize(
    ("method", "secrets", "options", "error", "message"),
    [
        ("algo1a", SECRETS, {"keep": ["store"]}, ppdm.OptionError, "no true values"),
        ("cr", SECRETS, {"keep": ["store"]}, ppdm.OptionError, "no true values"),
        ("algo1b", SECRETS, {"keep": ["store"]}, ppdm.OptionError, "splits the baskets"),
        ("algo1b", SECRETS, {"by": ["store"]}, ppdm.OptionError, "whole table"),
        ("algo1b", SECRETS, {"min_confidence": None}, ppdm.OptionError, "requires min_confidence"),
        ("cr2", SECRETS, {"min_confidence": 0}, ppdm.OptionError, "requires min_confidence"),
        ("algo1b", SECRETS, {"block_inference": True}, ppdm.OptionError, "block_inference"),
        ("cr", SECRETS, {"max_deletions": 5}, ppdm.OptionError, "deletes nothing"),
        ("algo1b", [["a", "b"]], {}, ppdm.SecretError, "hides rules"),
        ("algo1b", [ppdm.Rule(["a"], ["A"])], {}, ppdm.SecretError, "hides rules"),
        ("dsr", SECRETS, {}, ppdm.SecretError, "one item alone"),
        ("algo1a", SECRETS, {"min_confidence": 0.1}, ppdm.RecountError, "Too few baskets"),
        ("gih", [["z"]], {}, ppdm.RecountError, "same true value"),
    ],
)
def test_unsupported_input_raises_error(
    in_python, in_sql, method, secrets, options, error, message
):
    rows = naive.create_rows("abz*4 cz*2").with_columns(store=pl.col("basket") % 2)
    options = {"min_count": 2, "min_confidence": 0.5, "method": method} | options
    for call in (in_python, in_sql):
        with pytest.raises(error, match=message):
            call("hide", rows, secrets, **options)


def test_ledger_is_rejected_and_not_written(tmp_path):
    with pytest.raises(ppdm.OptionError, match="repeated releases"):
        run_hide("ab*4 a", SECRETS, "algo1b", ledger=tmp_path / "ledger")
    assert not (tmp_path / "ledger").exists()


@pytest.mark.parametrize("method", ["algo1a", "pda", "cr", "dsr"])
def test_hidden_or_absent_secret_needs_no_edit(method):
    secrets = [["b"], ["q"]] if method == "dsr" else [*SECRETS, ppdm.Rule(["q"], ["b"])]
    assert run_hide("ab a*9", secrets, method, missing="ignore").edits.is_empty()


def test_audit_distinguishes_rule_from_reverse_at_min_confidence(surface):
    rows, secrets = (
        naive.create_rows("ab*7 a*18 b*19"),
        [*SECRETS, ppdm.Rule(["b"], ["a"]), ["a", "b"]],
    )
    options = {"min_count": 2, "min_confidence": 0.28}
    verdicts = surface("audit", rows, rows, secrets, hidden_by="confidence", **options)
    assert verdicts["hidden"].to_list() == [False, True, False]
    assert not surface("audit", rows, rows, secrets, **options)["hidden"].any()


def test_audit_finds_every_rule_that_predicts_item(in_python, in_sql):
    baskets = naive.create_random_baskets(1)
    rows, items = (
        naive.create_rows(baskets),
        sorted({item for basket in baskets for item in basket}),
    )
    predicted = {item for _, consequent in naive.mine_rules(baskets, 5, 0.6) for item in consequent}
    options = {"min_count": 5, "min_confidence": 0.6, "hidden_by": "confidence", "predicted": True}
    for call in (in_python, in_sql):
        verdicts = call("audit", rows, rows, [[item] for item in items], **options)
        assert verdicts["hidden"].to_list() == [item not in predicted for item in items]


def test_audit_lists_extensions_and_ghosts():
    audit = run_hide("abc*4 ab a*3 z*4", SECRETS, "algo1a", min_count=2).audit
    assert audit.extensions["antecedent", "consequent"].rows() == [(["a", "c"], ["b"])]
    assert audit.ghosts["itemset"].to_list() == [["a", "z"]]
    assert "Extensions" in repr(audit)


def test_blocking_preserves_large_integers_in_every_dataframe_type(any_kind):
    codes = {"a": 2**60 + 1, "b": 2**60 + 3}
    rows = naive.create_rows("ab*4 a*3").with_columns(pl.col("item").replace_strict(codes))
    secret = [ppdm.Rule([codes["a"]], [codes["b"]])]
    release = any_kind("hide", rows, secret, min_count=1, min_confidence=0.5, method="cr")
    assert set(release["item"]) == {None, *codes.values()}
    assert set(release["ppdm_unknown"]) == {None, codes["b"]}


def test_blocking_supports_composite_ids_pseudonyms_and_enums(in_python, in_sql):
    rows = naive.create_rows("ab*40 a*30").with_columns(pl.col("item").cast(pl.Enum(["a", "b"])))
    options = {"min_count": 1, "min_confidence": 0.5, "method": "cr", "basket": ["basket", "till"]}
    options |= {"pseudonymize": ["till"], "key": "a long and private key, for tests"}
    rows = rows.with_columns(till=pl.col("basket") + 100)
    release = in_python("hide", rows, SECRETS, **options)
    assert release.schema["ppdm_unknown"] == pl.Enum(["b"])
    assert release.rows() == in_sql("hide", rows, SECRETS, **options).rows()
