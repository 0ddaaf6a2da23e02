"""Estimate the histogram of true values from noisy ones, and correct the values to match it.

Both methods iterate one step: distribute each noisy value over the bins by Bayes' rule, and sum.
Agrawal and Srikant (2000) first round the noisy values to the bin centers. Agrawal and Aggarwal
(2001) do not, which makes the step EM, converging to the maximum-likelihood histogram.
"""

import numpy as np

from ppdm_duck.kernels.ragged import Float64Array
from ppdm_duck.randomize.additive import ColumnNoise
from ppdm_duck.randomize.options import HistogramOptions

# Noisy values are grouped into narrow cells, so an iteration's cost does not grow with the rows.
_CELLS_PER_BIN = 16
_MAX_CELLS_PER_SCALE = 100
# An iteration that adds less than this to the log-likelihood only overfits the noise.
_CONVERGENCE_TOLERANCE = 0.01
_MAX_ITERATIONS = 5000


def compute_bin_edges(noise: ColumnNoise, bin_count: int) -> Float64Array:
    """Return the edges of equal-width bins between the column's bounds."""
    return np.linspace(noise.low, noise.high, bin_count + 1)


def estimate_histogram(
    noisy_values: Float64Array, noise: ColumnNoise, options: HistogramOptions
) -> Float64Array:
    """Return the estimated fraction of the true values in each bin."""
    bin_width = (noise.high - noise.low) / options.bins
    cell_width = bin_width if options.method == "bayes" else bin_width / _CELLS_PER_BIN
    cell_width = max(cell_width, noise.scale / _MAX_CELLS_PER_SCALE)
    cells, counts = np.unique(np.floor((noisy_values - noise.low) / cell_width), return_counts=True)
    cell_centers = noise.low + (cells + 0.5) * cell_width
    distances = cell_centers[:, None] - _compute_bin_centers(noise, options.bins)
    likelihoods = noise.compute_interval_probabilities(distances, bin_width) + 1e-300
    fractions = np.full(options.bins, 1 / options.bins)
    previous_log_likelihood = -np.inf
    for _ in range(_MAX_ITERATIONS):
        evidence = (likelihoods * fractions).sum(axis=1)
        weights = (likelihoods.T * (counts / evidence)).sum(axis=1)
        fractions = fractions * weights / len(noisy_values)
        log_likelihood = (counts * np.log(evidence)).sum()
        if log_likelihood - previous_log_likelihood < _CONVERGENCE_TOLERANCE:
            break
        previous_log_likelihood = log_likelihood
    return fractions


def correct_values(
    noisy_values: Float64Array, noise: ColumnNoise, options: HistogramOptions
) -> Float64Array:
    """Replace each value by the center of the bin at its quantile in the estimated histogram."""
    ranks = np.argsort(np.argsort(noisy_values, kind="stable"))
    cumulative_fractions = np.cumsum(estimate_histogram(noisy_values, noise, options))[:-1]
    bin_indices = np.searchsorted(cumulative_fractions, (ranks + 0.5) / len(noisy_values))
    return _compute_bin_centers(noise, options.bins)[bin_indices]


def _compute_bin_centers(noise: ColumnNoise, bin_count: int) -> Float64Array:
    edges = compute_bin_edges(noise, bin_count)
    return (edges[:-1] + edges[1:]) / 2
