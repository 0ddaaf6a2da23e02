"""Multi-party EM returns the mixture that scikit-learn fits to the pooled rows."""

import numpy as np
import polars as pl
import pytest
from sklearn.mixture import GaussianMixture

import ppdm_duck as ppdm
from tests.parties.helpers import assert_messages_uniform, pop_message_sizes, run_over_tls

MEANS = {"x": [0, 3, 1], "a": [0, 1, 4]}


def make_blobs(row_count=600):
    rng = np.random.default_rng(0)
    centres = np.array([[0, 0], [5, 1], [1, 5]])[rng.integers(0, 3, row_count)]
    points = centres + rng.normal(size=(row_count, 2)) @ [[1, 0.5], [0, 1]]
    return pl.DataFrame(points, schema=list(MEANS), orient="row").sort("x")


def split_rows(rows, site_count=3):
    return list(rows.iter_slices(-(-rows.height // site_count)))


@pytest.mark.parametrize(
    ("site_count", "scale", "shift"), [(3, 1, 0), (5, 1e7, -1e9), (4, 1e-2, 0)]
)
def test_mixture_matches_scikit_learn(site_count, scale, shift):
    rows = make_blobs().with_columns(pl.col("x") * scale + shift)
    means = MEANS | {"x": [x * scale + shift for x in MEANS["x"]]}
    result, points = (
        ppdm.parties.mixture(split_rows(rows, site_count), means=means),
        rows.to_numpy(),
    )
    expected = GaussianMixture(
        3,
        means_init=np.array(list(means.values())).T,
        weights_init=[1 / 3] * 3,
        precisions_init=[np.linalg.inv(np.cov(points.T, bias=True) + 1e-6 * np.eye(2))] * 3,
        init_params="random",
    ).fit(points)
    assert (result.rounds, result.has_converged) == (expected.n_iter_, True)
    assert result.log_likelihood == pytest.approx(expected.lower_bound_, rel=1e-9)
    for name in ("weights", "means", "covariances"):
        np.testing.assert_allclose(
            getattr(result.mixture, name), getattr(expected, f"{name}_"), 1e-8
        )
    assert (result.mixture.predict(rows)["cluster"].to_numpy() == expected.predict(points)).all()


def test_messages_are_uniform_and_their_sizes_are_public(message_log):
    ppdm.parties.mixture(split_rows(make_blobs()), means=MEANS, max_rounds=2)
    assert_messages_uniform(message_log)
    sizes, rows = pop_message_sizes(message_log), make_blobs(90)
    result = ppdm.parties.mixture([rows[:0], rows[:1], rows[1:]], means=MEANS, max_rounds=2)
    assert pop_message_sizes(message_log) == sizes
    assert not result.has_converged


@pytest.mark.parametrize(
    ("sites", "means", "message"),
    [
        (split_rows(make_blobs(), 2), MEANS, "requires at least 3 sites; got 2"),
        (split_rows(make_blobs()), {"x": [0, 90], "a": [0, 90]}, "fewer than 5 rows"),
        (split_rows(make_blobs()), {"x": [0, 1], "a": [0]}, "list of numbers for each column"),
        (split_rows(make_blobs()), [[0, 1]], "list of numbers for each column"),
        (split_rows(make_blobs()), {"x": [1, 1]}, "same initial mean"),
        (split_rows(make_blobs()), {"z": [0, 1]}, 'no column "z"'),
        (split_rows(make_blobs().shift()), MEANS, 'missing or infinite "x"'),
        (split_rows(make_blobs() * 1e20), MEANS, "too large"),
    ],
)
def test_mixture_rejects_invalid_input(sites, means, message):
    with pytest.raises(ppdm.PpdmError, match=message):
        ppdm.parties.mixture(sites, means=means)


def test_mixture_job_over_tls_matches_in_process_result(tmp_path):
    sites = dict(zip("abc", split_rows(make_blobs()), strict=True))
    terms = "max_rounds = 2\nmeans = {x = [0, 3, 1], a = [0, 1, 4]}"
    assert "Did not converge in 2 rounds" in run_over_tls(tmp_path, "mixture", terms, sites)["a"]
    expected = ppdm.parties.mixture(sites, means=MEANS, max_rounds=2).mixture
    table = pl.read_csv(tmp_path / "c-mixture.csv")
    np.testing.assert_allclose(table["mean"], expected.means.ravel())
    np.testing.assert_allclose(table["covariance_a"], expected.covariances[..., 1].ravel())
    assert pl.read_csv(tmp_path / "c-clusters.csv").equals(expected.predict(sites["c"]))
