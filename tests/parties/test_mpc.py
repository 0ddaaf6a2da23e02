"""Circuits, fixed-point arithmetic and the oblivious join, compared with plaintext NumPy."""

import math

import numpy as np
import pytest

from ppdm_duck.parties.in_process import build_roster, run_program
from ppdm_duck.parties.mpc import fixed_point
from ppdm_duck.parties.mpc.circuits import count_set_bits, is_negative
from ppdm_duck.parties.mpc.oblivious_join import ObliviousJoin
from ppdm_duck.parties.mpc.secret_sharing import to_ring

RNG = np.random.default_rng(0)
THREE_SITES = build_roster([None] * 3)


def evaluate_on_shares(function, values):
    def run_site(party):
        shares = party.share_input("site 3", to_ring(values), values.shape)
        return party.open(function(party, shares), "the result").view(np.int64)

    return run_program(THREE_SITES, run_site).result[0]


@pytest.mark.parametrize("bit_width", [9, 33, 64])
def test_is_negative_is_correct_at_range_boundaries(bit_width):
    values = np.array([-(2 ** (bit_width - 1)), -1, 0, 1, 2 ** (bit_width - 1) - 1])

    def run_site(party):
        shares = party.share_input("site 3", to_ring(values), values.shape)
        signs = is_negative(party, shares, bit_width)
        return party.open(signs, "signs", recipient="site 3").tolist()

    assert run_program(THREE_SITES, run_site).result == [[False] * 5] * 2 + [list(values < 0)]


def test_truncate_bits_is_within_one_over_the_full_range():
    values = np.array([-(2**62), -1, 0, 1, 2**62 - 1, *RNG.integers(-(2**62), 2**62, 500)])
    actual = evaluate_on_shares(
        lambda party, shares: fixed_point.truncate_bits(party, shares, 30), values
    )
    assert set(actual - (values >> 30)) <= {0, 1}


def test_n_log_n_is_within_its_error_bound():
    near_powers = [2**power + offset for power in range(26) for offset in (-1, 0, 1)]
    counts = np.array([*range(3000), *near_powers, *RNG.integers(0, 2**26, 3000), 2**26 - 1])
    actual = evaluate_on_shares(fixed_point.compute_n_log_n, counts) / 2**fixed_point.FRACTION_BITS
    errors = abs(actual - counts * np.log2(np.maximum(counts, 1)))
    assert (errors <= counts * fixed_point.MAX_LOG_ERROR).all()


@pytest.mark.parametrize("width", [1, 2, 7])
def test_select_by_argmin_returns_the_first_minimum(width):
    scores, payloads = RNG.integers(-2, 2, (60, width)), to_ring([range(width)])
    [actual] = evaluate_on_shares(
        lambda party, shares: fixed_point.select_by_argmin(party, shares, payloads), scores
    )
    assert (actual == scores.argmin(axis=1)).all()


@pytest.mark.parametrize("shape", [(3, 0), (3, 2), (2500, 7), (40, 3001)])
def test_count_set_bits_matches_numpy(shape):
    rows = RNG.integers(0, 256, shape, np.uint8)
    rows[0] = 255

    def run_site(party):
        shares = party.share_input("site 3", rows, shape, np.uint8)
        return party.open(count_set_bits(party, shares), "counts")

    actual = run_program(THREE_SITES, run_site).result[0]
    assert (actual == np.unpackbits(rows, axis=1).sum(axis=1)).all()


def test_open_float_sums_is_exact_and_opens_no_carries():
    values = RNG.normal(size=(4, 200)) * 10.0 ** RNG.integers(0, 25, (4, 200))
    values, opened_limbs = np.round(values * 2**30) / 2**30, []

    def run_site(party):
        original_open = party.open

        def open_and_record(*arguments):
            opened_limbs.append(limbs := original_open(*arguments))
            return limbs

        party.open = open_and_record
        local_values = values[party.roster.sites.index(party.name)]
        return fixed_point.open_float_sums(party, local_values, "sums")

    actual = run_program(build_roster([None] * 4), run_site).result[3]
    assert actual.tolist() == [math.fsum(column) for column in values.T]
    assert opened_limbs[0][:2].max() < 2**52


@pytest.mark.parametrize("sizes", [(9, 14), (1, 0, 6), (11, 5, 16, 3)])
def test_left_join_returns_rows_in_the_left_sites_order(sizes):
    roster = build_roster(sizes)
    key_lists = [np.sort(RNG.choice(20, size, replace=False)) for size in sizes]
    row_counts = dict(zip(roster.sites, sizes, strict=True))

    def run_site(party):
        index = roster.sites.index(party.name)
        join = ObliviousJoin(party, to_ring(key_lists[index]), row_counts)
        local_rows = np.full((sizes[index], 1), 1 << index, np.uint8)
        rows = {
            site: party.share_input(site, local_rows, (row_count, 1), np.uint8)
            for site, row_count in row_counts.items()
        }
        return [party.open(join.left_join(site, rows), "rows").ravel().tolist() for site in rows]

    def get_site_bitmask(key):
        return sum(int(key in keys) << index for index, keys in enumerate(key_lists))

    expected = [[get_site_bitmask(key) for key in keys] for keys in key_lists]
    assert run_program(roster, run_site).result[0] == expected
