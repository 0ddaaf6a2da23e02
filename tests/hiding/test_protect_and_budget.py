"""The options `protect`, `cost` and `block_inference`, and the damage budget."""

import polars as pl
import pytest

import ppdm_duck as ppdm
from tests.helpers import naive
from tests.helpers.naive import count_support, create_rows, group_into_sets

SECRETS = [["a", "b"]]
OPTIONS = {"min_count": 5, "margin": 0}


@pytest.mark.parametrize("item", "ab")
def test_protected_item_is_never_deleted(surface, item):
    after = group_into_sets(
        surface("hide", create_rows("abx*6 aby*6"), SECRETS, **OPTIONS, protect=[item])
    )
    assert (count_support(after, item), count_support(after, "ab")) == (12, 4)


@pytest.mark.parametrize("pattern", ["ax", "bx"])
def test_protected_pattern_stays_frequent(in_python, in_sql, pattern):
    rows = create_rows("abx*6")
    for call in (in_python, in_sql):
        after = group_into_sets(call("hide", rows, SECRETS, **OPTIONS, protect=[list(pattern)]))
        assert count_support(after, pattern) >= 5 > count_support(after, "ab")


def test_protecting_all_items_fails_recount():
    with pytest.raises(ppdm.RecountError, match="Protect less"):
        ppdm.hide(create_rows("ab*9"), SECRETS, **OPTIONS, protect=["a", "b"])


def test_unknown_protected_item_raises_secret_error():
    with pytest.raises(ppdm.SecretError, match='"z" is not in the data'):
        ppdm.hide(create_rows("ab*9"), SECRETS, **OPTIONS, protect=["z"])


PRICED_ROWS = create_rows("ab*9 a*9 b*9").with_columns(
    price=pl.col("basket") + pl.when(pl.col("item") == "a").then(100.0).otherwise(1.0)
)


def test_cost_deletes_cheapest_lines(surface):
    released = surface("hide", PRICED_ROWS, SECRETS, **OPTIONS, cost="price")
    assert released.columns == ["basket", "item"]
    deleted = PRICED_ROWS.join(released, ["basket", "item"], "anti")
    assert sorted(deleted["price"]) == [1, 2, 3, 4, 5]


def test_edits_include_cost():
    assert ppdm.hide(PRICED_ROWS, SECRETS, **OPTIONS, cost="price").edits["cost"].sum() == 15


@pytest.mark.parametrize(
    ("rows", "option", "required", "extra_options"),
    [
        (PRICED_ROWS, "max_deletions", 5, {}),
        (PRICED_ROWS, "max_cost", 15, {"cost": "price"}),
        (create_rows("abx*5"), "max_lost", 2, {}),
    ],
)
def test_budget_fails_only_when_exceeded(surface, rows, option, required, extra_options):
    with pytest.raises(ppdm.PpdmError, match=f"take {required}.* over the {option}"):
        surface("hide", rows, SECRETS, **OPTIONS, **extra_options, **{option: required - 1})
    assert (
        count_support(
            group_into_sets(
                surface("hide", rows, SECRETS, **OPTIONS, **extra_options, **{option: required})
            ),
            "ab",
        )
        == 4
    )


@pytest.mark.parametrize("option", [{"protect": ["a"]}, {"cost": "price"}])
def test_ranking_method_rejects_protect_and_cost(option):
    with pytest.raises(ppdm.OptionError, match="use search"):
        ppdm.hide(PRICED_ROWS, SECRETS, **OPTIONS, method="iga", **option)


def test_block_inference_hides_least_frequent_inner_pair(in_python, in_sql):
    rows, secret = create_rows("abc*9 ab*9 ac*9 bc*6"), [["a", "b", "c"]]
    assert ppdm.hide(rows, secret, **OPTIONS).audit.weakness == 1
    for call in (in_python, in_sql):
        released = call("hide", rows, secret, **OPTIONS, block_inference=True)
        pairs = {
            pair for pair in naive.mine_itemsets(group_into_sets(released), 5) if len(pair) == 2
        }
        assert pairs == {("a", "b"), ("a", "c")}
        assert ppdm.audit(rows, released, secret, min_count=5).weakness == 0


def test_block_inference_reuses_secret_pair():
    rows, secrets = create_rows("abc*9 ab*9 bc*6"), [["a", "b", "c"], ["a", "b"]]
    audit = ppdm.hide(rows, secrets, **OPTIONS, block_inference=True).audit
    assert audit.secrets["secret"].to_list() == secrets
