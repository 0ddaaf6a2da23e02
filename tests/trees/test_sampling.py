from itertools import combinations

import numpy as np
import polars as pl
import pytest

import ppdm_duck as ppdm
from tests.trees.examples import GOLF
from tests.trees.recipient import fit_sklearn_tree

# Sixty groups, each with a random class.
GROUPS = np.repeat(np.arange(60), 10)
ROWS = pl.DataFrame(
    {"group": GROUPS.astype(str), "y": np.random.default_rng(0).integers(0, 3, 60)[GROUPS]}
)


@pytest.mark.parametrize("size", [1, 2, 4, 13])
def test_sample_error_equals_mean_over_all_samples(size):
    tree = ppdm.trees.fit(GOLF, target="play")
    leaves, labels = tree.route_rows(GOLF), GOLF["play"].to_numpy()
    errors = [
        np.mean([~np.isin(leaves, seen) & (labels != guess) for seen in combinations(leaves, size)])
        for guess in ("yes", "no")
    ]
    assert ppdm.trees.sample_error(GOLF, target="play", size=size) == pytest.approx(min(errors))


def test_sample_error_counts_sampled_exceptions_as_known():
    noisy = pl.DataFrame({"x": range(400), "y": np.random.default_rng(0).random(400) < 0.2})
    assert ppdm.trees.sample_error(noisy, target="y", size=400) == pytest.approx(0)
    sample = ppdm.trees.sample(noisy, target="y", error=0.1)
    assert (fit_sklearn_tree(sample, noisy, "y")(noisy) != noisy["y"].to_numpy()).mean() >= 0.1


@pytest.mark.parametrize("error", [0.05, 0.3])
def test_sample_size_is_largest_that_reaches_error(error):
    size = ppdm.trees.sample_size(ROWS, target="y", error=error)
    error_at_size, error_above_size = (
        ppdm.trees.sample_error(ROWS, target="y", size=row_count) for row_count in (size, size + 1)
    )
    assert error_above_size < error <= error_at_size


def test_scikit_learn_error_meets_bound():
    samples = [ppdm.trees.sample(ROWS, target="y", error=0.3, seed=seed) for seed in range(8)]
    errors = [
        (fit_sklearn_tree(sample, ROWS, "y")(ROWS) != ROWS["y"].to_numpy()).mean()
        for sample in samples
    ]
    assert np.mean(errors) >= 0.3
    assert pl.concat(samples).join(ROWS, on=ROWS.columns, how="anti").is_empty()
    assert {sample.height for sample in samples} == {
        ppdm.trees.sample_size(ROWS, target="y", error=0.3)
    }


def test_sample_is_independent_of_row_order():
    first, second = (
        ppdm.trees.sample(rows, target="y", error=0.3) for rows in (ROWS, ROWS.reverse())
    )
    assert first.equals(second)


def test_sample_rejects_error_above_majority_baseline():
    assert ppdm.trees.sample_size(GOLF, target="play", error=0.5) == 0
    with pytest.raises(ppdm.RecountError, match=r"error of only 35\.7%"):
        ppdm.trees.sample(GOLF, target="play", error=0.5)
