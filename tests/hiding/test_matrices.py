"""Sanitization matrices, with the worked examples of Wang and Lee (2008)."""

import random
from itertools import combinations

import numpy as np
import polars as pl
import pytest

import ppdm_duck as ppdm
from ppdm_duck.backends.frame_table import FrameTable
from ppdm_duck.engine.session import open_session
from ppdm_duck.engine.steps import create_frame_step
from ppdm_duck.hiding.methods.matrices import SanitizationMatrix
from ppdm_duck.io.patterns import read_patterns
from ppdm_duck.io.source_reader import open_source
from ppdm_duck.publishing.options import parse_hide_options
from ppdm_duck.publishing.runner import build_release_plan
from tests.helpers import naive
from tests.helpers.naive import count_support, create_rows, group_into_sets
from tests.hiding.parameters import MATRIX_METHODS, pair_with_seeds

SECRETS = [["a", "b"]]


def build_matrix(rows, secrets, **known_steps):
    """Return a job's matrix, with the steps named in `known_steps` replaced by frames."""
    options = parse_hide_options({"min_count": 1, "method": "matrix"})
    table = FrameTable(open_source(rows, options.columns))
    plan = build_release_plan(table, create_frame_step(read_patterns(secrets)), options)
    sanitization = SanitizationMatrix(plan.pipeline.problem)
    vars(sanitization).update(
        {name: create_frame_step(frame) for name, frame in known_steps.items()}
    )
    return sanitization


def fetch_rows(step):
    with open_session("Testing") as session:
        return session.fetch_frame(step).rows()


def list_off_diagonal(matrix):
    cells = np.argwhere(np.array(matrix) - np.eye(len(matrix)))
    return [(str(row + 1), str(column + 1), matrix[row][column]) for row, column in cells]


@pytest.mark.parametrize(
    ("before", "matrix", "after"),
    [
        ("3 12 3 123", [[1, 0, 0], [-1, 1, 0], [0, 0, 1]], "3 2 3 23"),
        ("3 12 3 123", [[1, -1, 0], [0, 1, 0], [0, 0, 1]], "3 1 3 13"),
        ("13 12 3 123", [[1, 0, 0], [-1, 1, 0], [1, 0, 1]], "13 2 3 123"),
        ("123 12 3 123", [[1, -1, 1], [0, 1, 1], [1, 1, 1]], "123 1 3 123"),
    ],
)
def test_product_matches_paper_examples(before, matrix, after):
    entries = pl.DataFrame(list_off_diagonal(matrix), ["partner", "victim", "entry"], orient="row")
    sanitization = build_matrix(create_rows(before), [["1", "2"]], entries=entries)
    deleted = fetch_rows(sanitization.select_victims(sanitization.select_keepable_cells()))
    assert set(create_rows(before).rows()) - set(deleted) == set(create_rows(after).rows())


def test_matrix_entries_match_paper_example():
    secrets = "3567 457 38 25 15 12 46 467"
    non_sensitive = create_rows("356 357 367 567 17 13 16 26 27 35 36 37 45 47 56 57 58 67 68 78")
    non_sensitive = non_sensitive.select(
        itemset_index="basket", length=pl.len().over("basket"), normalized_item="item"
    )
    sanitization = build_matrix(
        create_rows(secrets), naive.parse_baskets(secrets), non_sensitive_items=non_sensitive
    )
    paper_matrix = [
        [1, -1, 1, 0, 0, 1, 1, 0],
        [0, 1, 0, 0, 0, 1, 1, 0],
        [1, 0, 1, 0, 1, 1, 1, -1],
        [0, 0, 0, 1, 1, 0, 1, 0],
        [-1, -1, 1, 1, 1, 1, 0, 1],
        [1, 1, 1, -1, 1, 1, 1, 1],
        [1, 1, 1, 1, -1, 1, 1, 1],
        [0, 0, 0, 0, 1, 1, 1, 1],
    ]
    expected = [entry for entry in list_off_diagonal(paper_matrix) if entry[1] in "12458"]
    assert sorted(fetch_rows(sanitization.entries)) == expected


@pytest.mark.parametrize(("method", "seed"), pair_with_seeds(MATRIX_METHODS, default=0, others=4))
def test_release_satisfies_threshold_in_every_group_or_raises(method, seed):
    rng, baskets = random.Random(seed), naive.create_random_baskets(seed, basket_count=300)
    longer = [
        list(itemset) for itemset in sorted(naive.mine_itemsets(baskets, 20, 3)) if len(itemset) > 1
    ]
    secrets = rng.sample(longer, 3)
    rows = create_rows(baskets).with_columns(shop=pl.col("basket") % 2)
    try:
        release = ppdm.hide(rows, secrets, min_support=0.06, keep=["shop"], method=method)
    except ppdm.RecountError:
        assert method == "non_hidden_first"
        return
    for group in map(group_into_sets, [release.data, *release.data.partition_by("shop")]):
        assert all(
            count_support(group, secret) < naive.compute_min_count(0.06, group)
            for secret in secrets
        )
    assert release.data.equals(
        rows.join(release.edits, ["basket", "item"], "anti", maintain_order="left")
    )
    assert len(group_into_sets(release.data)) == len(baskets)


def hide_into_sets(method, rows, secrets=SECRETS, **options):
    return group_into_sets(
        ppdm.hide(create_rows(rows), secrets, margin=0, method=method, **options).data
    )


def test_only_matrix_keeps_pair_without_positive_entries():
    assert count_support(hide_into_sets("hidden_first", "ab*400", min_count=200), "ab") == 0
    assert count_support(hide_into_sets("hpcme", "ab*400", min_count=200), "ab") == 0
    assert 120 < count_support(hide_into_sets("matrix", "ab*400", min_count=200), "ab") < 200


def test_non_hidden_first_preserves_non_sensitive_pairs_or_raises():
    after = hide_into_sets("non_hidden_first", "ab*6 abx*3 ax*2 bx*2", min_count=5)
    assert [count_support(after, pair) for pair in ("ab", "ax", "bx")] == [3, 5, 5]
    with pytest.raises(ppdm.RecountError, match="Try another method"):
        hide_into_sets("non_hidden_first", "abx*400", min_count=200)
    assert 120 < count_support(hide_into_sets("hpcme", "abx*400", min_count=200), "ab") < 200


@pytest.mark.parametrize(("method", "weakness"), [("hpcme", 1), ("matrix", 0)])
def test_only_matrix_hides_inner_pair_of_secret(method, weakness):
    rows = create_rows("abc*200 abx*600 acx*600 bcx*600")
    audit = ppdm.hide(rows, [list("abc")], min_count=200, margin=0, method=method).audit
    assert audit.weakness == weakness


@pytest.mark.parametrize("method", MATRIX_METHODS)
def test_matrix_methods_handle_edge_cases(method):
    assert hide_into_sets(method, "ab c*9", min_count=5) == group_into_sets(create_rows("ab c*9"))
    pairs = list(map(list, combinations("abc", 2)))
    assert [len(basket) for basket in hide_into_sets(method, "abc*9", pairs, min_count=1)] == [
        1
    ] * 9
    with_variants = hide_into_sets(method, [["a", "A ", "b", "B"]] * 4, min_count=1)
    assert all(items in ({"a", "A "}, {"b", "B"}) for items in with_variants)
    with pytest.raises(ppdm.RecountError):
        hide_into_sets(method, "ab*9", [["a"]], min_count=5)


@pytest.mark.parametrize("method", ["hpcme", "matrix"])
def test_sampling_depends_only_on_seed(in_python, in_sql, method):
    rows, options = create_rows("abx*200"), {"min_count": 100, "method": method}
    released = in_python("hide", rows, SECRETS, **options, seed=1)
    assert in_sql("hide", rows.reverse(), SECRETS, **options, seed=1).equals(released.reverse())
    assert not in_python("hide", rows, SECRETS, **options, seed=2).equals(released)


def test_published_baskets_are_not_edited():
    first = ppdm.hide(create_rows("ab*2 c*9"), SECRETS, min_count=5, method="hidden_first")
    rows = create_rows("ab*2 c*9 ab*6")
    second = ppdm.hide(rows, SECRETS, min_count=5, method="hidden_first", previous=first)
    assert second.edits["basket"].to_list() == list(range(11, 17))
