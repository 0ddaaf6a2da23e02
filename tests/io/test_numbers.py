"""Thousands separators never change a number silently."""

import polars as pl
import pytest

import ppdm_duck as ppdm

AMBIGUOUS = [["1,500", "12,000", "1200"], ["1.500", "12.000", "1200"], ["1,5", "2.5", "1200"]]


def write_amounts(directory, amounts):
    rows = {"basket": [1, 2, 3], "item": "a", "amount": amounts, "label": ["x", "y", "x"]}
    pl.DataFrame(rows).write_csv(path := directory / "amounts.csv")
    return path


@pytest.mark.parametrize("amounts", AMBIGUOUS)
@pytest.mark.parametrize(
    "read_file",
    [
        lambda path: ppdm.trees.fit(path, target="label"),
        lambda path: ppdm.randomize.numbers(path, bounds={"amount": (0, 20_000)}, epsilon=1),
        lambda path: ppdm.itemsets(path, layout="table", bins={"amount": [100]}, min_count=1),
        lambda path: ppdm.hide(path, [["a"]], min_count=2, cost="amount"),
    ],
    ids=["tree", "randomize", "bins", "cost"],
)
def test_ambiguous_numbers_are_rejected_by_column(tmp_path, read_file, amounts):
    with pytest.raises(ppdm.PpdmError, match='"amount"'):
        read_file(write_amounts(tmp_path, amounts))


@pytest.mark.parametrize(
    ("amounts", "expected"),
    [
        (["1,500.25", "12,000", "1200"], [1500.25, 12_000, 1200]),
        (["1.500,25", "12.000", "1200"], [1500.25, 12_000, 1200]),
        (["1,500", "1,200,000", "-900"], [1500, 1_200_000, -900]),
        (["1\u202f500", "12 000", "1'200"], [1500, 12_000, 1200]),
        (["1,500", "12,5", "NA"], [1.5, 12.5, None]),
        (["0,500", "12,000", "3"], [0.5, 12, 3]),
        (["1.500", "12.000", "3.125"], [1.5, 12, 3.125]),
        (["1.125", "12", "3.375"], [1.125, 12, 3.375]),
    ],
)
def test_unambiguous_numbers_are_parsed(tmp_path, amounts, expected):
    training = pl.DataFrame({"amount": [1, 2, 8, 9] * 5, "label": ["x", "x", "y", "y"] * 5})
    predicted = ppdm.trees.fit(training, target="label").predict(write_amounts(tmp_path, amounts))
    assert predicted["amount"].to_list() == expected
