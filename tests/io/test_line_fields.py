"""Counts and ids in a file with one basket on each line."""

import random

import pytest

import ppdm_duck as ppdm
from tests.helpers import naive

WORDS = [["milk", "bread"]] * 12 + [["milk", "bread", "tea"]] * 3 + [["tea"]] * 4
CODES = [[{"milk": 5, "bread": 6, "tea": 7}[word] for word in basket] for basket in WORDS]
LINE_FORMATS = {
    "leading count": (lambda _, items: [len(items), *items], "first field .* number of items"),
    "trailing count": (lambda _, items: [*items, len(items)], "last field .* number of items"),
    "id and count": (lambda row, items: [f"T{row}", len(items), *items], "second field"),
    "row number": (lambda row, items: [row + 1, *items], "row number or an id"),
    "order id": (lambda row, items: [9000 + row * 37 % 101, *items], "row number or an id"),
}


def write_lines(path, lines):
    separator = " " if path.suffix == ".dat" else ","
    path.write_text("".join(separator.join(map(str, line)) + "\n" for line in lines))
    return path


@pytest.mark.parametrize(
    ("line_format", "name"),
    [(name, "orders.csv") for name in LINE_FORMATS]
    + [(name, "orders.dat") for name in LINE_FORMATS if name != "id and count"],
)
def test_count_or_id_is_rejected(tmp_path, line_format, name):
    format_line, message = LINE_FORMATS[line_format]
    baskets = CODES if name.endswith(".dat") else WORDS
    file = write_lines(
        tmp_path / name, (format_line(row, items) for row, items in enumerate(baskets))
    )
    with pytest.raises(ppdm.DataError, match=message):
        ppdm.hide(file, [baskets[0]], layout="lines", min_count=5)


def test_command_writes_no_release_with_a_count(run, tmp_path):
    lines = [["Items", "Item 1", "Item 2", "Item 3"]]
    lines += [[len(basket), *basket, *[""] * (3 - len(basket))] for basket in WORDS]
    file = write_lines(tmp_path / "wide.csv", lines)
    options = ["--layout=lines", "--secret=milk,bread", "--min-count=5", "--out=shared.csv"]
    status, _, error = run("hide", file, *options)
    assert (status, "number of items" in error) == (2, True)
    assert not (tmp_path / "shared.csv").exists()


def test_table_is_not_read_as_lines(tmp_path):
    rows = [(f"{index}", item) for index, basket in enumerate(WORDS) for item in basket]
    file = write_lines(tmp_path / "orders.csv", rows)
    with pytest.raises(ppdm.DataError, match="first field"):
        ppdm.hide(file, [["milk", "bread"]], layout="lines", min_count=5)


@pytest.mark.parametrize("seed", range(20))
def test_small_integer_items_are_not_taken_for_counts(tmp_path, seed):
    generator = random.Random(seed)
    baskets = [generator.sample(range(1, 7), generator.randint(1, 4)) for _ in range(5 + seed)]
    baskets += [[1, 2]] * 40 * (seed % 2)
    itemsets = ppdm.itemsets(write_lines(tmp_path / "orders.dat", baskets), min_count=2)
    assert naive.read_itemset_counts(itemsets) == naive.mine_itemsets(list(map(set, baskets)), 2)
