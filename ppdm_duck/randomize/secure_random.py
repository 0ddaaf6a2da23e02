"""A random generator whose output cannot be predicted from the values visible in a release."""

import hashlib
import os

import numpy as np

from ppdm_duck.kernels.ragged import Float64Array, Int64Array

_MAX_BATCH_SIZE = 1 << 22


class SecureRandom:
    """Draws from `os.urandom` or, with a seed, from SHAKE-128."""

    def __init__(self, seed: int | str | None) -> None:
        self._seed = seed
        self._call_count = 0

    def draw_uniform(self, count: int) -> Float64Array:
        """Draw `count` numbers uniformly from the open interval (0, 1)."""
        self._call_count += 1
        if self._seed is None:
            random_bytes = os.urandom(8 * count)
        else:
            message = f"{self._call_count}:{self._seed}".encode()
            random_bytes = hashlib.shake_128(message).digest(8 * count)
        return np.asarray(((np.frombuffer(random_bytes, "<u8") >> 12) + 0.5) / 2**52)

    def draw_permutation(self, count: int) -> Int64Array:
        """Draw a permutation of `range(count)`."""
        return np.argsort(self.draw_uniform(count))

    def draw_success_indices(self, trial_count: int, probability: float) -> Int64Array:
        """Return the indices of the successes among independent Bernoulli trials.

        It draws the geometric gaps between successes, so the cost is linear in their number.
        """
        batches, last_index = [np.empty(0, np.int64)], -1
        while last_index < trial_count:
            expected_count = int((trial_count - last_index) * probability)
            draws = self.draw_uniform(min(expected_count + 64, _MAX_BATCH_SIZE))
            gaps = np.minimum(np.log(draws) / np.log1p(-probability), trial_count).astype(np.int64)
            indices = last_index + np.cumsum(gaps + 1)
            batches.append(indices[indices < trial_count])
            last_index = indices[-1]
        return np.concatenate(batches)
