"""The integer programs, checked against brute force and a paper's worked example."""

import os
import random
import signal
import sys
import time
from itertools import combinations, product

import numpy as np
import polars as pl
import pytest

import ppdm_duck as ppdm
from ppdm_duck.kernels import ilp
from ppdm_duck.kernels.ilp import exact, solver
from ppdm_duck.mining import shortest
from tests.helpers import naive
from tests.helpers.naive import count_support, create_rows, group_into_sets, parse_baskets
from tests.kernels.test_local_search import create_case

ILP_METHODS = ["ilp_baskets", "ilp_inline", "exact"]
SECRETS = [["a", "b"]]


def run_hide(baskets, secrets, method, **options):
    return ppdm.hide(create_rows(baskets), secrets, margin=0, method=method, **options)


def normalize_baskets(baskets):
    return [{item.lower() for item in basket} for basket in baskets]


def enumerate_solutions(baskets, secrets, threshold):
    """Yield the baskets after each set of deletions that makes every secret infrequent."""
    victims = set().union(*secrets)
    outcomes = [
        [
            {item for item in basket if item.lower() not in deleted}
            for deleted in [(), *naive.list_subsets(victims & normalized)]
        ]
        for basket, normalized in zip(baskets, normalize_baskets(baskets), strict=True)
    ]
    for after in product(*outcomes):
        normalized = normalize_baskets(after)
        if all(count_support(normalized, secret) < threshold for secret in secrets):
            yield after


def list_non_sensitive(baskets, secrets, threshold):
    frequent = naive.mine_itemsets(baskets, threshold)
    return [
        items
        for items in frequent
        if not any(count_support(normalize_baskets([items]), s) for s in secrets)
    ]


def compute_min_lost(baskets, secrets, threshold, get_final_threshold=None):
    non_sensitive = list_non_sensitive(baskets, secrets, threshold)

    def count_lost(after):
        min_count = get_final_threshold(after) if get_final_threshold else threshold
        return sum(count_support(after, itemset) < min_count for itemset in non_sensitive)

    return min(map(count_lost, enumerate_solutions(baskets, secrets, threshold)))


def create_small_job(seed, choose_variant=str):
    """Return four sensitive baskets and three that add slack, secrets and a threshold."""
    rng = random.Random(seed)
    secrets = rng.choice([["ab"], ["ab", "bc"], ["abc"], ["ab", "c"], ["ab", "ac", "bc"]])
    sensitive = [{*rng.choice(secrets), *rng.sample("abcxyz", 4)} for _ in range(4)]
    others = [{rng.choice("abc"), *rng.sample("xyz", rng.randint(0, 3))} for _ in range(2)]
    baskets = [
        [choose_variant(item) for item in sorted(basket)] for basket in [*sensitive, *others, "xyz"]
    ]
    return baskets, [list(secret) for secret in secrets], rng.choice([2, 3])


def create_hard_job(seed):
    rng = random.Random(seed)
    baskets = [rng.sample("abcdefghij", rng.randint(3, 7)) for _ in range(60)]
    return baskets, [rng.sample("abcdefghij", 2) for _ in range(3)]


@pytest.mark.parametrize("seed", range(8))
def test_exact_loss_and_bound_equal_optimum(seed):
    baskets, secrets, threshold = create_small_job(seed)
    release = run_hide(baskets, secrets, "exact", min_count=threshold, missing="ignore")
    min_lost = compute_min_lost(baskets, secrets, threshold)
    assert release.lower_bound == release.audit.lost.height == min_lost


@pytest.mark.parametrize("seed", range(8))
def test_exact_counts_variants_separately(seed):
    rng = random.Random(seed)
    job = create_small_job(
        seed, lambda item: item.upper() if item < "c" and rng.random() < 0.3 else item
    )
    baskets, secrets, threshold = job
    release = run_hide(baskets, secrets, "exact", min_count=threshold, missing="ignore")
    assert release.lower_bound == release.audit.lost.height == compute_min_lost(*job)


def test_variant_outside_sensitive_baskets_is_not_at_risk():
    release = run_hide("Abx*2 ax*2 a", SECRETS, "exact", min_count=2)
    assert release.lower_bound == compute_min_lost(parse_baskets("Abx*2 ax*2 a"), SECRETS, 2) == 2
    release = run_hide("Abx bax Bx ay*2", SECRETS, "exact", min_count=2)
    assert release.lower_bound == compute_min_lost(parse_baskets("Abx bax Bx ay*2"), SECRETS, 2)


@pytest.mark.parametrize(("spec", "bound", "lost"), [("abx*3 a*2 x*2", 0, 1), ("abx*3 x*4", 2, 2)])
def test_lower_bound_accounts_for_emptied_baskets(spec, bound, lost):
    def get_final_threshold(after):
        return naive.compute_min_count(0.4, list(filter(None, after)))

    release = run_hide(spec, SECRETS, "exact", min_support=0.4)
    assert (
        release.lower_bound
        == compute_min_lost(parse_baskets(spec), SECRETS, 3, get_final_threshold)
        == bound
    )
    assert release.audit.lost.height == lost


@pytest.mark.parametrize(
    ("module", "limit", "value"),
    [(exact, "MAX_COEFFICIENTS", 1), (exact, "WORK_LIMIT", 1), (shortest, "MAX_ITEMSETS", 21)],
)
def test_lower_bound_is_valid_when_limit_is_reached(monkeypatch, module, limit, value):
    monkeypatch.setattr(module, limit, value)
    bounds = []
    for baskets, secrets, threshold in map(create_small_job, range(4)):
        release = run_hide(baskets, secrets, "exact", min_count=threshold, missing="ignore")
        assert release.lower_bound <= compute_min_lost(baskets, secrets, threshold)
        bounds.append(release.lower_bound)
    assert any(bounds)


@pytest.mark.parametrize("seed", range(4))
def test_per_quota_relaxations_count_each_itemset_once(monkeypatch, seed):
    baskets = [list("abcxy")] * 3 + create_small_job(seed)[0][4:6]
    secrets = [["a", "b"], ["a", "c"], ["b", "c"]]
    monkeypatch.setattr(exact, "MAX_COEFFICIENTS", 1)
    bound = run_hide(baskets, secrets, "exact", min_count=3).lower_bound
    assert 0 < bound <= compute_min_lost(baskets, secrets, 3)


def test_exact_improves_initial_solution():
    case = create_case([{0, 1, 2}] * 3, [{0, 1}], [2], slacks={(0,): 1, (1,): 1, (0, 2): 0})
    initial_mask = np.array([cell in {(0, 0), (1, 0)} for cell in case.list_entries()])
    mask, bound = ilp.minimize_lost_itemsets(case.build_problem(), initial_mask, seed=0, effort=1)
    improved = {
        cell for cell, is_deleted in zip(case.list_entries(), mask, strict=True) if is_deleted
    }
    case.assert_feasible_and_minimal(improved)
    assert (case.count_lost({(0, 0), (1, 0)}), case.count_lost(improved), bound) == (2, 1, 1)


def test_exact_returns_search_solution_at_minimal_effort():
    baskets, secrets = create_hard_job(0)
    release = run_hide(baskets, secrets, "exact", min_count=4, effort=1e-9)
    assert release.edits.equals(run_hide(baskets, secrets, "search", min_count=4).edits)
    assert release.lower_bound == 0 < release.audit.lost.height


def test_exact_respects_protect():
    release = run_hide("abxy*3 bxy", SECRETS, "exact", min_count=3, protect=["b"])
    assert (release.edits["item"].to_list(), release.lower_bound) == (["a"], 4)
    with pytest.raises(ppdm.RecountError, match="Protect less"):
        run_hide("abxy*3", SECRETS, "exact", min_count=3, protect=["a", "b"])


def test_edits_and_lower_bound_share_one_solver_call(monkeypatch):
    solves = []
    monkeypatch.setattr(
        exact,
        "solve_program",
        lambda *arguments: solves.append(1) or solver.solve_program(*arguments),
    )
    assert run_hide("abx*3", SECRETS, "exact", min_count=3).lower_bound == 2
    assert solves == [1]


@pytest.mark.parametrize("seed", range(6))
def test_ilp_baskets_edits_fewest_baskets(seed):
    rng = random.Random(seed)
    secrets = [list(pair) for pair in rng.sample(list(combinations("abcde", 2)), 4)]
    baskets = [["x", *rng.sample("abcde", rng.randint(2, 4))] for _ in range(12)]
    min_edited = next(
        12 - size
        for size in range(12, -1, -1)
        for kept in combinations(baskets, size)
        if all(count_support(kept, secret) < 3 for secret in secrets)
    )
    release = run_hide(baskets, secrets, "ilp_baskets", min_count=3)
    assert release.edits["basket"].n_unique() == min_edited


def test_ilp_baskets_deletes_most_shared_item():
    edits = run_hide("abc*2 ab*2 bc*2", [["a", "b"], ["b", "c"]], "ilp_baskets", min_count=3).edits
    assert edits.select("basket", "item").rows() == [(0, "b"), (1, "b")]


def test_ilp_inline_matches_paper_example():
    edits = run_hide("AC ACD CD B ABCD D C AB", [["A", "B"]], "ilp_inline", min_support=0.2).edits
    assert edits.select("basket", "item").rows() in ([(4, "B")], [(7, "A")], [(7, "B")])


@pytest.mark.parametrize("seed", range(8))
def test_ilp_inline_relaxes_border_in_order_then_minimizes_deletions(seed):
    baskets, secrets, threshold = create_small_job(seed)
    non_sensitive = list_non_sensitive(baskets, secrets, threshold)
    border = [
        items
        for items in non_sensitive
        if not any(set(items) < set(other) for other in non_sensitive)
    ]

    def compute_score(after):
        """Return the highest priority among lost border itemsets, and the negated item count."""
        lost = [
            (-len(s), count_support(baskets, s))
            for s in border
            if count_support(after, s) < threshold
        ]
        return max(lost, default=(-99, 0)), -sum(map(len, after))

    release = run_hide(baskets, secrets, "ilp_inline", min_count=threshold, missing="ignore")
    assert compute_score(group_into_sets(release.data)) == min(
        map(compute_score, enumerate_solutions(baskets, secrets, threshold))
    )


def test_ilp_inline_hides_when_deletion_sets_are_truncated():
    pairs = [[2 * n, 2 * n + 1] for n in range(12)]
    baskets = [list(range(24))] + [[*pair, 99] for pair in pairs]
    assert run_hide(baskets, pairs, "ilp_inline", min_count=2).edits.height == 12


@pytest.mark.parametrize("method", ["ilp_baskets", "ilp_inline"])
def test_oversized_program_error_reports_size(surface, method):
    with pytest.raises(
        ppdm.PpdmError, match=r"1 classes of baskets .* 25 coefficients. Raise effort"
    ):
        surface("hide", create_rows("abx*3"), SECRETS, min_count=3, method=method, effort=1e-5)


def test_interrupted_solve_is_deterministic(monkeypatch):
    monkeypatch.setattr(exact, "WORK_LIMIT", 10**6)
    baskets, secrets = create_hard_job(1)
    first, other = (run_hide(baskets, secrets, "exact", min_count=4) for _ in range(2))
    assert first.edits.equals(other.edits)
    assert first.lower_bound == other.lower_bound < first.audit.lost.height


def test_sigint_stops_solver(monkeypatch):
    steps, run = [], solver._run_solver

    def send_sigint(_):
        if not steps:
            os.kill(os.getpid(), signal.SIGINT)
        steps.append(1)
        time.sleep(0.5)
        return False

    monkeypatch.setattr(
        solver, "_run_solver", lambda highs, pauses, _: run(highs, pauses, send_sigint)
    )
    with pytest.raises(KeyboardInterrupt):
        run_hide(*create_hard_job(1), "exact", min_count=4)
    assert 0 < len(steps) < 10


@pytest.mark.parametrize("method", ILP_METHODS)
def test_missing_solver_error_names_install_command(surface, monkeypatch, method):
    for name in [name for name in sys.modules if name.startswith(ilp.__name__)]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "highspy", None)
    with pytest.raises(ppdm.PpdmError, match=r'highspy.*pip install ".\[exact\]"'):
        surface("hide", create_rows("ab*3"), SECRETS, min_count=2, method=method)


def test_lower_bound_includes_group_quotas():
    rows = create_rows("abx*3 y*3 y*6").with_columns(shop=pl.col("basket") < 6)
    options = {"min_count": 3, "margin": 0, "method": "exact", "min_group_count": 1}
    release = ppdm.hide(rows, SECRETS, by=["shop"], **options)
    assert (release.edits.height, release.lower_bound) == (2, 2)
