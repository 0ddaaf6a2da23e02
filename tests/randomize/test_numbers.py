"""Additive noise against SciPy's distributions, and estimates against the true values."""

import numpy as np
import polars as pl
import pytest
from scipy import stats

import ppdm_duck as ppdm

BOUNDS = {"age": (0, 100)}
AGES = np.random.default_rng(0).normal([25, 70] * 10_000, 6).clip(0, 100)
PEOPLE = pl.DataFrame({"name": range(len(AGES)), "age": AGES, "is_aged": AGES > 75})


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"epsilon": 2}, stats.laplace(100, 50)),
        ({"spread": 0.5}, stats.laplace(100, 25 / stats.laplace.ppf(0.975))),
        ({"spread": 0.5, "noise": "gaussian"}, stats.norm(100, 25 / stats.norm.ppf(0.975))),
        ({"spread": 0.95, "noise": "uniform"}, stats.uniform(50, 100)),
    ],
)
def test_values_are_clamped_and_noise_has_expected_distribution(options, expected):
    table = pl.DataFrame({"age": [130] * 10_000})
    noisy = ppdm.randomize.numbers(table, bounds=BOUNDS, seed=1, **options)
    assert stats.kstest(noisy["age"], expected.cdf).pvalue > 0.01


@pytest.mark.parametrize("method", ["em", "bayes"])
@pytest.mark.parametrize("noise", ["laplace", "gaussian", "uniform"])
def test_estimated_histogram_is_closer_to_true_than_noisy_histogram(noise, method):
    options = {"bounds": BOUNDS, "noise": noise, "spread": 0.5}
    noisy = ppdm.randomize.numbers(PEOPLE, seed=2, **options)
    shares = ppdm.randomize.distribution(noisy, method=method, **options)["share"].to_numpy()
    expected, baseline = (
        np.histogram(values, 20, (0, 100))[0] / len(AGES) for values in (AGES, noisy["age"])
    )
    assert shares.sum() == pytest.approx(1)
    assert np.abs(shares - expected).sum() < np.abs(baseline - expected).sum() / 4


def test_tree_on_corrected_values_has_lower_error_than_on_noisy_values():
    options = {"bounds": BOUNDS, "noise": "gaussian", "spread": 0.6}
    noisy = ppdm.randomize.numbers(PEOPLE, keep="is_aged", seed=3, **options)
    trees = [
        ppdm.randomize.tree(noisy, target="is_aged", **options),
        ppdm.trees.fit(noisy, target="is_aged"),
    ]
    corrected_error, baseline_error = (
        (t.predict(PEOPLE)["prediction"] != PEOPLE["is_aged"]).mean() for t in trees
    )
    assert corrected_error < baseline_error / 2


def test_output_has_only_named_columns_and_shuffled_rows():
    first, second = (ppdm.randomize.numbers(PEOPLE, bounds=BOUNDS, epsilon=99) for _ in range(2))
    assert first.columns == ["age"]
    assert not first.equals(second)
    assert abs(np.corrcoef(first["age"], AGES)[0, 1]) < 0.05


def test_cli_matches_python_regardless_of_row_order(run):
    options, flags = {"bounds": BOUNDS, "epsilon": 8}, ["--bounds=age=0:100", "--epsilon=8"]
    noisy = ppdm.randomize.numbers(PEOPLE.to_pandas(), keep="is_aged", seed=4, **options)
    noisy = pl.from_pandas(noisy)
    PEOPLE.reverse().write_parquet("people.parquet")
    run(
        "randomize",
        "numbers",
        "people.parquet",
        *flags,
        "--keep=is_aged",
        "--seed=4",
        "--out=n.parquet",
    )
    assert pl.read_parquet("n.parquet").equals(noisy)
    run("randomize", "distribution", "n.parquet", *flags, "--out=d.parquet")
    assert pl.read_parquet("d.parquet").equals(ppdm.randomize.distribution(noisy, **options))
    run("randomize", "tree", "n.parquet", *flags, "--target=is_aged", "--out=t.json")
    fitted = ppdm.randomize.tree(noisy.reverse(), target="is_aged", **options)
    assert ppdm.trees.load("t.json").sql() == fitted.sql()
    assert "age=17:90" in run("randomize", "distribution", "n.parquet", "--bounds=age")[2]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"epsilon": None}, "either epsilon or spread"),
        ({"epsilon": -1}, "above 0"),
        ({"noise": "uniform"}, "epsilon requires noise='laplace'"),
        ({"bounds": {"age": (5, 5)}}, "low < high"),
        ({"bounds": {"height": (0, 2)}}, "no column"),
        ({"bounds": {"nullable": (0, 2)}}, "every row"),
        ({"keep": "AGE"}, "each column once"),
    ],
)
def test_numbers_rejects_invalid_options(options, message):
    table = pl.DataFrame({"age": [1, 2], "nullable": [1, None]})
    with pytest.raises(ppdm.PpdmError, match=message):
        ppdm.randomize.numbers(table, **{"bounds": BOUNDS, "epsilon": 1, **options})
