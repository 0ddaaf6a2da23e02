"""Edge cases of `hide`, on every surface and with every deletion method."""

from dataclasses import replace

import polars as pl
import pytest

import ppdm_duck as ppdm
from ppdm_duck.engine.steps import Step
from ppdm_duck.hiding.methods import METHODS
from tests.helpers import naive
from tests.helpers.naive import count_support, create_rows, group_into_sets
from tests.hiding.parameters import pair_with_surfaces

SECRETS = [["a", "b"]]


@pytest.fixture(
    params=pair_with_surfaces(default=["python", "lazy", "sql", "cli"], others=["python"]),
    ids="-".join,
)
def hide(request):
    method, surface = request.param[0], request.getfixturevalue(request.param[1])

    def call(rows, secrets, **options):
        return surface("hide", rows, secrets, **{"margin": 0, "method": method} | options)

    call.method = method
    return call


def test_threshold_rounding_leaves_secret_infrequent(hide):
    assert (
        count_support(
            group_into_sets(hide(create_rows("ab*9 c*91"), SECRETS, min_support=0.07)), "ab"
        )
        == 6
    )


def test_hidden_secret_needs_no_edit(hide):
    rows = create_rows("ab c*99")
    assert hide(rows, SECRETS, min_support=0.07, margin=0.1).equals(rows)


def test_all_lines_and_variants_of_victim_are_deleted(hide):
    released = hide(create_rows([["a", "A ", "a", "b", "b", "B"]] * 4), SECRETS, min_count=1)
    assert released.height == 12
    assert all(items in ({"a", "A "}, {"b", "B"}) for items in group_into_sets(released))


def test_threshold_uses_remaining_basket_count(hide):
    after = group_into_sets(hide(create_rows("a*50 b*50"), [["a"]], min_support=0.2))
    assert (count_support(after, "a"), len(after)) == (12, 62)


def test_baskets_are_emptied_only_if_required(hide):
    assert (
        len(group_into_sets(hide(create_rows("a*3 ab*9 c*8"), [["a"], ["a", "b"]], min_count=5)))
        == 20
    )


def test_victims_of_several_secrets_do_not_empty_basket(hide):
    secrets = [["a", "b"], ["b", "c"], ["a", "c"], ["d"]]
    after = group_into_sets(hide(create_rows("abc*15 abcd*15"), secrets, min_count=1))
    assert [len(basket) for basket in after] == [1] * 30


def test_empty_baskets_do_not_raise_threshold(hide):
    rows = create_rows([["a", "b"]] * 10 + [[None]] * 90)
    assert count_support(group_into_sets(hide(rows, SECRETS, min_support=0.5)), "ab") == 4


def test_duplicate_and_nested_secrets_share_deletions(hide):
    rows = create_rows("abc*10 d*5")
    released = hide(rows, [["a", "b"], ["a", "b", "c"], ["b", "a"]], min_count=4)
    assert count_support(group_into_sets(released), "ab") == 3
    assert rows.height - released.height == (14 if hide.method == "naive" else 7)


@pytest.mark.parametrize("dtype", [pl.Enum(["kept", "withheld"]), pl.Categorical])
def test_fully_deleted_category_is_absent_from_file(any_kind, tmp_path, dtype):
    rows = create_rows([["kept", "withheld"]] * 3).with_columns(name=pl.col("item"))
    rows = rows.cast({"item": dtype, "name": dtype})
    released = any_kind("hide", rows, [["withheld"]], min_count=1, keep=["name"])
    released.write_parquet(tmp_path / "shared.parquet", compression="uncompressed")
    assert b"withheld" not in (tmp_path / "shared.parquet").read_bytes()
    assert "withheld" not in str(released.schema) + str(released.to_arrow())


def test_unknown_item_error_suggests_similar_items(surface):
    rows = create_rows([["skim milk", "green paper", "tea", "eggs", "jam"]] * 2)
    with pytest.raises(ppdm.PpdmError, match=r'"grean paper".*are "green paper"'):
        surface("hide", rows, [["skim milk", "grean paper"]], min_count=1)
    released = surface("hide", rows, [["skim milk", "grean paper"]], min_count=1, missing="ignore")
    assert released.equals(rows)


def test_empty_secrets_table_raises_error(surface):
    rows = create_rows("ab")
    with pytest.raises(ppdm.PpdmError, match="no secrets"):
        surface("hide", rows, ppdm.itemsets(rows, min_count=9), min_count=1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "no default"),
        ({"min_count": 1, "min_support": 0.5}, "only one"),
        ({"min_count": 0}, "at least 1"),
        ({"min_count": 1, "method": "best"}, "search, iga, swa"),
        ({"min_count": 1, "margin": 0.6}, "from 0 to 0.5"),
        ({"min_count": 1, "effort": 0}, "above 0"),
        ({"min_count": 1, "window": 5}, "use swa"),
        ({"min_count": 1, "method": "iga", "effort": 2}, "use search"),
        ({"disclosure": 0.5}, "use iga, swa, .* or "),
        ({"disclosure": 2, "method": "iga"}, "from 0 to 1"),
        ({"disclosure": [0.5, 0.5], "method": "iga"}, "use swa"),
        ({"disclosure": [0.5, 0.5], "method": "swa"}, "2 value.* for 1 secret"),
    ],
)
def test_invalid_option_error_names_fix(surface, options, message):
    with pytest.raises(ppdm.PpdmError, match=message):
        surface("hide", create_rows("ab"), SECRETS, **options)


@pytest.mark.parametrize(
    "secrets",
    [[[]], [["a", None]], ["a", "b"], [["a", 1]], [ppdm.Rule([], ["a"])], [ppdm.Rule("a", "b")]],
)
def test_malformed_secrets_raise_secret_error(secrets):
    with pytest.raises(ppdm.SecretError):
        ppdm.hide(create_rows("ab"), secrets, min_count=1)


def test_failed_recount_raises_error_without_naming_secret(surface, monkeypatch):
    too_few_victims = Step("victims", "select 0::bigint as basket, 'a' as normalized_item")
    monkeypatch.setitem(
        METHODS, "iga", replace(METHODS["iga"], propose=lambda problem: too_few_victims)
    )
    with pytest.raises(ppdm.PpdmError, match="recount found 1 secret") as raised:
        surface(
            "hide", create_rows([["tea", "jam"]] * 3), [["tea", "jam"]], min_count=2, method="iga"
        )
    assert "jam" not in str(raised.value)


def test_secret_may_have_more_than_64_items(in_python):
    rows = create_rows([range(100)] * 3 + [[1]] * 3)
    released = in_python("hide", rows, [list(range(100))], min_count=3, margin=0)
    assert naive.count_support(group_into_sets(released), range(100)) == 2


def test_secret_given_as_text_is_not_quoted_in_error():
    with pytest.raises(ppdm.SecretError, match="name no file") as raised:
        ppdm.hide(create_rows("ab*9"), "apples => beer", min_count=3)
    assert "apples" not in str(raised.value)
