"""Mining on a server that holds only Bloom filters."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import ppdm_duck as ppdm
from ppdm_duck.kernels import bloom
from ppdm_duck.parties.outsourced import Filters, Owner, Request, Server
from ppdm_duck.parties.outsourced import owner as owner_module
from ppdm_duck.parties.outsourced.filters import fold_filters
from tests.helpers import naive


class RecordingServer(Server):
    def __init__(self, filters):
        super().__init__(filters)
        self.calls = []

    def count(self, request):
        self.calls.append((request, super().count(request)))
        return self.calls[-1][1]


@pytest.fixture
def fixed_key(monkeypatch):
    """Fix the key, for tests that depend on the number of false positives."""
    monkeypatch.setattr(f"{fold_filters.__module__}.generate_key", lambda: np.zeros(32, np.uint8))


def mine_outsourced(rows, filter_options=None, **options):
    owner = Owner(rows, **filter_options or {})
    return owner.mine(Server(owner.filters), **options)


def unfold_filters(filters):
    return np.vstack(
        [np.tile(rows, filters.bits // 64 // rows.shape[1]) for rows in filters.groups]
    )


def match_filters(filters, candidate):
    return (filters & candidate == candidate).all(axis=1)


@pytest.mark.parametrize(
    "filter_options",
    [
        {},
        {"bits": 64, "hashes": 8},
        {"hashes": 1, "max_fill": 0.9},
        {"bits": 64, "hashes": 32, "virtual_items": 32},
        {"max_fill": 0, "virtual_items": 0, "pad_to": 0},
    ],
)
@pytest.mark.parametrize("seed", range(2))
def test_uncorrected_mining_is_complete_for_any_filter_options(filter_options, seed):
    baskets = naive.create_random_baskets(seed, basket_count=150)
    result = mine_outsourced(
        naive.create_rows(baskets), filter_options, min_count=4, min_confidence=0.6
    )
    assert naive.read_itemset_counts(result.itemsets) == naive.mine_itemsets(baskets, 4)
    assert naive.read_rule_counts(result.rules) == naive.mine_rules(baskets, 4, 0.6)
    assert result.complete_from == 4


@pytest.mark.usefixtures("fixed_key")
def test_server_counts_filters_that_match_each_candidate(monkeypatch):
    monkeypatch.setattr(bloom, "_BLOCK_BITS", 1024 * 1700)
    monkeypatch.setattr(owner_module, "_MAX_REQUEST_BITS", 1024 * 1000)
    baskets = naive.create_random_baskets(1, basket_count=2000, items=range(70), max_len=9)
    owner = Owner(naive.create_rows(baskets))
    server, filters = RecordingServer(owner.filters), unfold_filters(owner.filters)
    result = owner.mine(server, min_count=8)
    assert naive.read_itemset_counts(result.itemsets) == naive.mine_itemsets(baskets, 8)
    assert sum(len(reply.counts) for _, reply in server.calls) == result.sent > 2 * result.recounted
    for request, reply in server.calls:
        expected = [
            match_filters(filters, candidate).sum() for candidate in request.candidates[::7]
        ]
        assert reply.counts[::7].tolist() == expected


@pytest.mark.usefixtures("fixed_key")
def test_correction_saves_recounts_and_misses_only_below_complete_from():
    baskets = naive.create_random_baskets(2, basket_count=1000, items=range(25))
    owner = Owner(naive.create_rows(baskets), hashes=2, bits=128, pad_to=20)
    uncorrected, corrected = (
        owner.mine(Server(owner.filters), min_count=10, corrected=flag) for flag in (False, True)
    )
    expected, actual = (
        naive.mine_itemsets(baskets, 10),
        naive.read_itemset_counts(corrected.itemsets),
    )
    assert actual.items() <= expected.items()
    assert all(expected[lost] < corrected.complete_from for lost in expected.keys() - actual)
    assert corrected.complete_from > 10
    assert corrected.recounted < uncorrected.recounted


def test_correction_matches_paper_for_half_full_filters():
    owner = Owner(naive.create_rows("a"), bits=64)
    alternating = np.array([[0x5555555555555555], [0xAAAAAAAAAAAAAAAA]] * 35, np.uint64)
    server = Server(Filters(owner.filters.label, 64, 3, (alternating,)))
    # 35 of 70 baskets have these three bits, and (70 - 35) * (1 / 8) / (7 / 8) is 5.
    requests = (
        Request(owner.filters.label, np.array([[21]], np.uint64), min_count, True)
        for min_count in (30, 31)
    )
    assert [server.count(request).passes[0] for request in requests] == [True, False]


def test_fold_filters_halves_until_max_fill():
    full = 2**64 - 1
    filters = np.array([[1, 0, 0, 2], [full, 0, 0, 0], [full, full, 0, 1]], np.uint64)
    groups = [rows.tolist() for rows in fold_filters(filters, 0.5)]
    assert groups == [[[full, full, 0, 1]], [[full, 0]], [[3]]]


def test_filters_differ_by_padding_and_by_owner_key():
    rows = naive.create_rows("a*50")
    assert len(np.unique(unfold_filters(Owner(rows).filters), axis=0)) == 50
    first, second = (Owner(rows, pad_to=0) for _ in range(2))
    assert len(np.unique(unfold_filters(first.filters), axis=0)) == 1
    assert (unfold_filters(first.filters) != unfold_filters(second.filters)).any()
    with pytest.raises(ppdm.PartyError, match="another key"):
        Owner(naive.create_rows("ab")).mine(Server(second.filters), min_count=1)


@pytest.mark.usefixtures("fixed_key")
def test_server_can_identify_items_by_frequency_and_reconstruct_baskets():
    supports = {"milk": 0.7, "bread": 0.55, "tea": 0.4, "beer": 0.25, "insulin": 0.1}
    has_item = np.random.default_rng(0).random((2000, len(supports))) < list(supports.values())
    baskets = [
        [name for name, is_present in zip(supports, row, strict=True) if is_present]
        for row in has_item
    ]
    owner = Owner(naive.create_rows(baskets))
    server = RecordingServer(owner.filters)
    owner.mine(server, min_count=10, max_len=2)

    # The attack uses only the server's data and the ranking of items by frequency.
    [(request, _)], filters = server.calls, unfold_filters(owner.filters)
    pairs = request.candidates & ~np.bitwise_and.reduce(filters)
    # An item's bits are those that are in the same four of the ten pairs.
    bits = np.unpackbits(pairs.view(np.uint8), axis=1)
    signatures = np.unique(bits[:, bits.sum(axis=0) == 4], axis=1).T.astype(bool)
    columns = [match_filters(filters, np.bitwise_and.reduce(pairs[mask])) for mask in signatures]
    columns_by_item = dict(zip(supports, sorted(columns, key=np.sum, reverse=True), strict=True))

    for names in naive.list_subsets(supports, 3):
        reconstructed_count = np.all([columns_by_item[name] for name in names], axis=0).sum()
        assert 0 <= reconstructed_count - naive.count_support(baskets, names) <= 100


@pytest.mark.parametrize("spec", ["", "a b", "ab*7 c*18"])
def test_result_columns_match_local_mining(spec):
    rows = pl.concat([naive.create_rows(spec), naive.create_rows(spec).head(1)])
    result = mine_outsourced(rows, min_support=0.28, min_confidence=0.5)
    expected = ppdm.rules(rows, min_support=0.28, min_confidence=0.5)
    assert_frame_equal(
        result.itemsets, ppdm.itemsets(rows, min_support=0.28), check_row_order=False
    )
    assert_frame_equal(result.rules, expected, check_row_order=False)


@pytest.mark.parametrize(
    "filter_options",
    [{"bits": 100}, {"hashes": 0}, {"max_fill": 2}, {"pad_to": 1.5}, {"virtual_items": -1}],
)
def test_owner_rejects_invalid_filter_options(filter_options):
    with pytest.raises(ppdm.OptionError, match=next(iter(filter_options))):
        Owner(naive.create_rows("ab"), **filter_options)


def test_mine_requires_threshold_and_rules_require_min_confidence():
    with pytest.raises(ppdm.OptionError, match="threshold"):
        mine_outsourced(naive.create_rows("ab"))
    with pytest.raises(ppdm.OptionError, match="min_confidence"):
        _ = mine_outsourced(naive.create_rows("ab"), min_count=1).rules
