"""The options `cost` and `max_cost`."""

import polars as pl
import pytest

import ppdm_duck as ppdm
from tests.helpers.naive import create_rows

SECRETS = [["a", "b"]]


def test_negative_cost_counts_as_absolute_value(surface):
    rows = create_rows("ab*10 a*5 b*5").with_columns(
        revenue=pl.when(item="a").then(-70).otherwise(100)
    )
    with pytest.raises(ppdm.PpdmError, match=r"take 560.* in cost"):
        surface("hide", rows, SECRETS, min_count=3, margin=0, cost="revenue", max_cost=0)


def test_opposite_costs_do_not_cancel():
    rows = create_rows("aab*10 a*5 b*5").with_columns(
        revenue=pl.Series([50, -50, 60] * 10 + [1] * 10)
    )
    edits = ppdm.hide(rows, SECRETS, min_count=3, margin=0, cost="revenue").edits
    assert edits["item", "cost"].rows() == [("b", 60)] * 8


@pytest.mark.parametrize(
    ("columns", "options"),
    [({"item": [["a", "b"]] * 9}, {}), ({"a": [1] * 9, "b": [1] * 9}, {"layout": "onehot"})],
)
def test_cost_requires_rows_layout(surface, columns, options):
    rows = pl.DataFrame({"basket": range(9), **columns, "price": 2.5})
    with pytest.raises(ppdm.PpdmError, match='cost needs the layout "rows"'):
        surface("hide", rows, SECRETS, min_count=3, cost="price", max_cost=0, **options)


@pytest.mark.parametrize("price", [float("inf"), 1e300, -1e300, float("nan")])
def test_out_of_range_cost_error_names_column(surface, price):
    rows = create_rows("ab*10 a*5 b*5").with_columns(price=price)
    with pytest.raises(ppdm.PpdmError, match='cost names "price", which has values that are inf'):
        surface("hide", rows, SECRETS, min_count=3, cost="price")


def test_maximum_cost_is_accepted():
    rows = create_rows("ab*10 a*5 b*5").with_columns(
        price=pl.when(item="a").then(1e30).otherwise(1e29)
    )
    assert set(ppdm.hide(rows, SECRETS, min_count=3, cost="price").edits["item"]) == {"b"}
