"""A secret that matches no basket is not reported as hidden."""

import polars as pl
import pytest

import ppdm_duck as ppdm
from tests.helpers.naive import create_rows

SECRET = [["milk", "bread"]]
PAIRS = [["milk", "bread"]] * 12 + [["milk", "jam"]] * 4 + [["bread", "tea"]] * 4


@pytest.mark.parametrize(
    "cell", ["milk,bread", "Bread; Milk", "milk | bread", "['milk', 'bread']", "milk bread"]
)
@pytest.mark.parametrize("missing", ["error", "ignore"])
def test_hide_rejects_basket_in_one_cell(surface, cell, missing):
    rows = create_rows([[cell]] * 6 + [["milk"], ["bread"], ["tea"]])
    with pytest.raises(ppdm.PpdmError, match=r"several items"):
        surface("hide", rows, SECRET, min_count=3, missing=missing)


def test_hide_rejects_delimited_lists_in_some_cells():
    with pytest.raises(ppdm.DataError, match="cells that list several items"):
        ppdm.hide(create_rows([*PAIRS, ["jam,milk,bread", "tea"]]), SECRET, min_count=3)


def test_hide_rejects_single_item_secret_in_delimited_cells():
    with pytest.raises(ppdm.DataError, match="cells that list several items"):
        ppdm.hide(create_rows([["milk,jam"]] * 6 + [["milk"]]), [["milk"]], min_count=3)


def test_hide_accepts_a_name_with_a_comma():
    assert ppdm.hide(
        create_rows([*PAIRS, ["bread, white", "tea"]]), SECRET, min_count=3
    ).audit.passed


def test_hide_rejects_row_id_as_basket():
    rows = create_rows(PAIRS * 3).with_columns(basket=pl.int_range(pl.len()))
    with pytest.raises(ppdm.DataError, match="not of a row"):
        ppdm.hide(rows, SECRET, min_count=3)


@pytest.mark.parametrize(
    ("secret_item", "stored_item"), [("007", "7"), ("7", "007"), ("AB-12", "AB12")]
)
def test_hide_rejects_respelled_item_despite_missing_ignore(surface, secret_item, stored_item):
    rows = create_rows([["milk", stored_item]] * 9)
    with pytest.raises(ppdm.PpdmError, match="punctuation or padding zeros"):
        surface("hide", rows, [["milk", secret_item]], min_count=3, missing="ignore")


def test_items_that_differ_in_leading_zeros_stay_distinct():
    release = ppdm.hide(
        create_rows([["a", "007"]] * 9 + [["a", "7"]] * 9), [["a", "007"]], min_count=3
    )
    assert (release.edits["basket"].max() < 9, release.audit.passed) == (True, True)


@pytest.mark.parametrize(
    ("basket", "message"),
    [
        (["milk,bread"], "cells that list several items"),
        (["milk", "bread "], None),
        (["milk", "b-read"], "other punctuation"),
    ],
)
def test_audit_finds_a_secret_that_the_release_respells(surface, basket, message):
    tables = create_rows(PAIRS), create_rows([basket] * 12 + PAIRS[12:]), SECRET
    if message is None:
        assert not surface("audit", *tables, min_count=3)["hidden"].item()
    else:
        with pytest.raises(ppdm.PpdmError, match=message):
            surface("audit", *tables, min_count=3)


def test_audit_rejects_release_that_renames_secret_item():
    rows = create_rows(PAIRS)
    renamed = rows.with_columns(pl.col("item").replace("bread", "product 99"))
    with pytest.raises(ppdm.DataError, match="renamed, not hidden"):
        ppdm.audit(rows, renamed, SECRET, min_count=3)


@pytest.mark.parametrize(("first", "second"), [("A{}", "a{}"), ("{}", "{} "), ("{}", "{}.0")])
def test_basket_split_over_two_id_spellings_is_rejected(surface, first, second):
    id_text = pl.when(item="milk").then(pl.format(first, "basket"))
    rows = create_rows([*PAIRS, ["jam", "tea"]])
    rows = rows.with_columns(basket=id_text.otherwise(pl.format(second, "basket")))
    for tables in [(rows, SECRET), (rows, rows, SECRET)]:
        with pytest.raises(ppdm.PpdmError, match="one spelling of its id"):
            surface("hide" if len(tables) == 2 else "audit", *tables, min_count=3)


def test_status_distinguishes_hidden_rare_and_absent_secrets(in_sql):
    rows, secrets = create_rows(PAIRS), [["milk", "bread"], ["milk", "jam"], ["jam", "tea"]]
    release = ppdm.hide(rows, secrets, min_count=9)
    expected = ["hidden", "already under", "never occurs"]
    assert release.audit.secrets["status"].to_list() == expected
    assert in_sql("audit", rows, release.data, secrets, min_count=9)["status"].to_list() == expected
    assert (
        repr(release.audit)
        .replace("\n", " ")
        .startswith(
            "PASSED: 1 of 3 hidden under a count of 9; 1 already under it in the original; "
            "1 never occurs in the original."
        )
    )
    assert ppdm.audit(rows, rows, secrets, min_count=9).secrets["status"][0] == "exposed"


def test_secret_frequent_only_in_one_group_has_status_hidden():
    rows = create_rows("ab*10 cd*90").with_columns(store=pl.col("basket") < 10)
    release = ppdm.hide(rows, [["a", "b"]], min_support=0.5, by="store")
    assert release.audit.secrets["status"].item() == "hidden"


def test_hide_reports_empty_source(surface):
    with pytest.raises(ppdm.PpdmError, match="no rows with an item"):
        surface("hide", create_rows([]), SECRET, min_count=3)


def test_sequence_status_distinguishes_hidden_rare_and_absent_secrets():
    words = ["ab"] * 9 + ["cd"] * 2
    rows = [(number, *event) for number, word in enumerate(words) for event in enumerate(word)]
    events = pl.DataFrame(rows, ["sequence", "order", "item"], orient="row")
    audit = ppdm.sequences.hide(events, [["a", "b"], ["c", "d"], ["b", "a"]], min_count=5).audit
    assert audit.secrets["status"].to_list() == ["hidden", "already under", "never occurs"]
    assert repr(audit).startswith("PASSED: 1 of 3 hidden")


def test_tree_secret_distinguishes_large_integers():
    codes = [2**60 + offset for offset in (0, 1, 2)]
    rows = pl.DataFrame({"code": codes * 40, "label": ["yes", "no", "no"] * 40})
    secret = f"code = {codes[0]} => yes"
    release = ppdm.trees.hide(rows, secret, target="label", categorical="code", max_confidence=0.5)
    assert release.audit.secrets["before"].item() == 1
    assert codes[0] not in release.data["code"]
