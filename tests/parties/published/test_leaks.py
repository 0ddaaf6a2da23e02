"""Demonstrates each protocol's leak, using only the messages that the attackers received."""

from collections import Counter
from functools import partial

import numpy as np
import pytest
from scipy.linalg import null_space, orth
from scipy.optimize import linprog

from ppdm_duck.parties import published
from ppdm_duck.parties.published.simulation import Simulation
from tests.helpers import naive
from tests.parties.published.helpers import decode_itemsets, split_horizontally, split_vertically

ROW_COUNT = 120


def make_sites(*specs):
    return [naive.create_rows(spec) for spec in specs]


def test_fdm_leaks_every_local_count():
    result = published.fdm(make_sites("a*3 b", "a*5 b*7"), min_support=0.5)
    assert result.transcript.received("site 1", "local counts")[0].tolist() == [5, 7]


def test_secure_union_leaks_intersection_size():
    sites = make_sites("abcd*4 e", "ef*4", "bcdf*4 a")
    result = published.kantarcioglu_clifton(sites, min_support=0.5, max_len=1)
    # Site 2 merges for sites 1 and 3, and made the last encryption of site 3's itemsets itself.
    [first_site_itemsets] = result.transcript.received("site 2", "encrypted itemsets")
    [merged] = result.transcript.received("site 1", "merged itemsets")
    assert 2 * len(first_site_itemsets) - len(merged) == len("bcd")


def test_secure_union_leaks_itemsets_frequent_at_one_site():
    result = published.kantarcioglu_clifton(make_sites("a*9", "a*9", "axy*3"), min_support=0.5)
    large = decode_itemsets(
        result, result.transcript.received("site 1", "locally large itemsets")[0]
    )
    assert large - {"a"} == {"x", "y"}
    assert result.itemsets["itemset"].to_list() == [["a"]]


FOUR_SITES = ("a*9 b", "a*7 b*4", "a*8 b*2", "a*6 b")


def test_colluding_ring_neighbours_learn_a_sites_counts():
    result = published.kantarcioglu_clifton(make_sites(*FOUR_SITES), min_count=5)

    def get_addend_of_site_2(what):
        sent_by_site_1 = result.transcript.received("site 2", what, sender="site 1")[0]
        return (result.transcript.received("site 3", what)[0] - sent_by_site_1).view(np.int64)

    # The threshold test alone is enough: its addends are count * 38 - 5 * size.
    size = get_addend_of_site_2("masked baskets")
    assert ((get_addend_of_site_2("masked excess support") + 5 * size) / 38).tolist() == [7, 4]


def test_collusion_proof_sum_leaks_only_to_all_other_sites_together():
    result = published.kantarcioglu_clifton(
        make_sites(*FOUR_SITES), min_count=5, collusion_proof=True
    )

    def get_share(sender, receiver, what="part of counts"):
        return result.transcript.received(f"site {receiver}", what, sender=f"site {sender}")[0]

    by_neighbours = sum(get_share(2, other) - get_share(other, 2) for other in (1, 3))
    by_site_4 = get_share(2, 4) - get_share(4, 2) + get_share(2, 4, "subtotal of counts")
    assert (by_neighbours + by_site_4).tolist() == [7, 4]
    assert by_neighbours.min() > 2**20


def solve_for_bits(equations, values):
    """Return the solution in [0, 1] with the minimum sum, which is binary if it is sparse."""
    basis = orth(equations.T).T
    targets = basis @ np.linalg.lstsq(equations, values)[0]
    constraints = np.vstack([basis, -basis]), np.r_[targets, -targets] + 1e-4
    return linprog(np.ones(ROW_COUNT), *constraints, bounds=(0, 1)).x.round()


@pytest.mark.parametrize(
    "protocol", [published.vaidya_clifton, published.huang, partial(published.huang, form="short")]
)
def test_scalar_product_leaks_both_columns(protocol):
    draws = np.random.default_rng(0).random((ROW_COUNT, 2)) < 0.15
    baskets = [["a" if x else "c", "b" if y else "d"] for x, y in draws]
    sites = split_vertically(baskets, "ac", "bd")
    received = protocol(sites, min_count=1, max_len=2).transcript.received
    assert received("site 1", "candidates")[0][0].tolist() == [0, 1]

    [c], groups = received("site 1", "C"), np.eye(ROW_COUNT // 2).repeat(2, axis=1)
    x_masked, y_masked = received("site 2", "X'")[0][0], received("site 1", "Y'")[0][0]
    if sums := received("site 2", "group sums of R"):
        coefficients = groups @ np.linalg.inv(c)
        x = solve_for_bits(coefficients, coefficients @ x_masked - sums[0][0])
        unmasking = null_space(groups).T
        y = solve_for_bits(unmasking @ c.T, unmasking @ y_masked)
    else:
        unmasking = null_space(c[:, : ROW_COUNT // 2].T).T
        x = solve_for_bits(unmasking, unmasking @ x_masked)
        y = solve_for_bits(c[:, : ROW_COUNT // 2].T, y_masked)

    a, b = Simulation(sites, {"min_count": 1}, is_vertical=True).vertical_partitions
    assert (x == a.columns[0]).all()
    assert (y == b.columns[1]).all()
    assert [x.sum(), y.sum(), x @ y] == [
        naive.count_support(baskets, items) for items in ("a", "b", "ab")
    ]


def test_rozenberg_gudes_leaks_rows_to_master_and_real_ids_to_third_party():
    baskets = naive.create_random_baskets(0)
    result = published.rozenberg_gudes(split_vertically(baskets, "abcd", "efgh"), min_count=3)
    [table] = result.transcript.received("site 1", "table with fakes")
    [real] = result.transcript.received("third party", "real row ids", sender="site 2")
    items = np.array([item for item in result.items if item in "efgh"])
    received_rows = ["".join(items[row]) for row in table.T]
    true_rows = Counter(
        filter(None, ("".join(sorted(set(basket) & set("efgh"))) for basket in baskets))
    )
    assert true_rows < Counter(filter(None, received_rows))
    assert Counter(received_rows[row] for row in real) == true_rows


@pytest.mark.parametrize("method", ["horizontal_dummies", "vertical_dummies"])
def test_filtering_by_code_range_removes_dummies(method):
    closed = {"site 1": {"ab", "ac", "a"}, "site 2": {"cd", "de", "d"}}
    result = published.ootaki_yamamoto(make_sites("ab ac", "cd de"), method=method, min_count=4)
    [message] = [entry for entry in result.transcript.messages if entry.what == "with dummies"]
    real = [
        [code for code in pattern if 0 <= code < len(result.items)] for pattern in message.value
    ]
    assert sum(map(len, real)) < sum(map(len, message.value)) / 2
    assert decode_itemsets(result, filter(None, real)) == closed[message.sender]


@pytest.mark.parametrize("method", ["horizontal_dummies", "truth_tables"])
def test_closed_patterns_leak_every_distinct_basket(method):
    baskets = naive.create_random_baskets(1)
    result = published.ootaki_yamamoto(
        split_horizontally(baskets, 3), method=method, min_support=0.9
    )
    broadcast = next(
        entry for entry in result.transcript.messages if entry.what == "closed patterns"
    )
    assert result.itemsets.is_empty()
    assert {"".join(sorted(set(basket))) for basket in baskets} <= decode_itemsets(
        result, broadcast.value
    )
