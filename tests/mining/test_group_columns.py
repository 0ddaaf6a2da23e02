"""A `by` column must have one value in each basket."""

import polars as pl
import pytest

import ppdm_duck as ppdm
from tests.helpers import naive

ROWS = naive.create_rows("ab*6")


@pytest.mark.parametrize("second_line", [None, "", "FR"])
def test_by_rejects_a_column_that_varies_within_a_basket(surface, second_line):
    rows = ROWS.with_columns(day=1, country=pl.Series(["US", second_line] * 6))
    with pytest.raises(ppdm.PpdmError, match='"country" varies within baskets'):
        surface("itemsets", rows, by=["day", "country"], min_count=1)


def test_by_is_checked_for_rules_under_a_taxonomy():
    rows = ROWS.with_columns(country=pl.Series(["US"] * 11 + [None]))
    taxonomy = pl.DataFrame({"item": ["a"], "parent": ["vowels"]})
    with pytest.raises(ppdm.DataError, match="varies within baskets"):
        ppdm.rules(rows, by="country", taxonomy=taxonomy, min_count=1)


def test_ids_that_restart_in_each_group_are_mined_with_a_composite_basket(surface):
    rows = pl.concat(ROWS.with_columns(store=pl.lit(store)) for store in "ns")
    actual = surface("itemsets", rows, basket=["store", "basket"], by="store", min_len=2, top_k=1)
    assert actual.rows() == [("n", ["a", "b"], 6, 1.0), ("s", ["a", "b"], 6, 1.0)]
