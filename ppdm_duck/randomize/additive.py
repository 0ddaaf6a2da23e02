"""Additive noise on numbers that lie between public bounds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import erfc, floor, log, log2, sqrt
from statistics import NormalDist

import numpy as np

from ppdm_duck.errors import OptionError
from ppdm_duck.kernels.ragged import Float64Array
from ppdm_duck.randomize.options import AdditiveNoiseOptions, NoiseDistribution
from ppdm_duck.randomize.secure_random import SecureRandom
from ppdm_duck.validation import is_number

Bounds = Mapping[str, Sequence[float]]

# The width of the interval that contains 95% of the noise, at scale 1.
_UNIT_SPREADS = {
    "laplace": 2 * log(20),
    "gaussian": 2 * NormalDist().inv_cdf(0.975),
    "uniform": 1.9,
}
_GRID_STEPS_PER_SCALE = 256


@dataclass(frozen=True)
class ColumnNoise:
    """The public bounds of one column, and the distribution and scale of its noise."""

    low: float
    high: float
    distribution: NoiseDistribution
    scale: float

    def perturb_values(self, values: Float64Array, rng: SecureRandom) -> Float64Array:
        """Clamp `values` to the bounds, add noise, and round to a grid."""
        noise = self.scale * self._draw_unit_noise(len(values), rng)
        noisy_values = values.clip(self.low, self.high) + noise
        # Round, because the low bits of a floating-point sum can reveal its terms (Mironov 2012).
        grid_step = 2.0 ** floor(log2(self.scale / _GRID_STEPS_PER_SCALE))
        return np.asarray(np.round(noisy_values / grid_step) * grid_step + 0.0)

    def compute_interval_probabilities(self, centers: Float64Array, width: float) -> Float64Array:
        """Return the probability that the noise is within `width / 2` of each of `centers`."""
        lower, upper = ((np.abs(centers) + sign * width / 2) / self.scale for sign in (-1, 1))
        return self._compute_upper_tails(lower) - self._compute_upper_tails(upper)

    def _draw_unit_noise(self, count: int, rng: SecureRandom) -> Float64Array:
        first, second = rng.draw_uniform(count), rng.draw_uniform(count)
        match self.distribution:
            case "laplace":
                return np.log(first / second)
            case "gaussian":  # Box-Muller transform
                return np.asarray(np.sqrt(-2 * np.log(first)) * np.cos(2 * np.pi * second))
        return 2 * first - 1

    def _compute_upper_tails(self, points: Float64Array) -> Float64Array:
        """Return the probability that noise of scale 1 exceeds each of `points`."""
        match self.distribution:
            case "laplace":
                tails = np.exp(-np.abs(points)) / 2
                return np.where(points < 0, 1 - tails, tails)
            case "gaussian":
                return np.asarray(np.vectorize(erfc, [float])(points / sqrt(2)) / 2)
        return np.clip((1 - points) / 2, 0, 1)


def build_column_noises(bounds: Bounds, options: AdditiveNoiseOptions) -> dict[str, ColumnNoise]:
    """Validate `bounds`, and return the noise of each of its columns."""
    if not (isinstance(bounds, Mapping) and bounds):
        raise OptionError(
            'bounds must map column names to public ranges, such as {"age": (17, 90)}; '
            f"got {bounds!r}."
        )
    if options.epsilon is not None:
        relative_scale = 1 / float(options.epsilon)
    else:
        relative_scale = float(options.spread or 0) / _UNIT_SPREADS[options.noise]
    noises = {}
    for name, pair in bounds.items():
        is_pair = isinstance(pair, Sequence) and len(pair) == 2 and all(map(is_number, pair))
        if not (is_pair and pair[0] < pair[1]):
            raise OptionError(f"bounds[{name!r}] must be two numbers, low < high; got {pair!r}.")
        low, high = map(float, pair)
        noises[str(name)] = ColumnNoise(low, high, options.noise, relative_scale * (high - low))
    return noises
