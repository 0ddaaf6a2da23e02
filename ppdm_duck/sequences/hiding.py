"""Draw a target count for each secret, and run a hiding method to reach those counts."""

from hashlib import sha256
from math import ceil, floor

import numpy as np

from ppdm_duck.counting.threshold import Threshold
from ppdm_duck.hiding.options import MethodOptions
from ppdm_duck.kernels.ragged import BoolArray, Float64Array, Int64Array, RaggedArray
from ppdm_duck.kernels.ragged_ops import count_marked, take_lists
from ppdm_duck.kernels.sequences.matching import contains_any
from ppdm_duck.kernels.sequences.search import SequenceProblem
from ppdm_duck.sequences.methods import METHODS, MethodInput
from ppdm_duck.sequences.secrets import BoundSecrets
from ppdm_duck.validation import Proportion, format_sql_decimal, to_fraction


def mark_kept_events(
    secrets: BoundSecrets, threshold: Threshold, options: MethodOptions
) -> BoolArray:
    """Return, for each event, whether it stays in the release.

    A sequence that loses all its events is no longer counted, which can lower a `min_support`
    threshold. The method is then run again with the lower threshold.
    """
    rng = np.random.default_rng(_derive_seed(secrets, threshold, options))
    draws = rng.random(secrets.distinct_patterns.size)
    min_count = threshold.compute_min_count(secrets.events.nonempty_count)
    while True:
        reductions = secrets.counts - _compute_target_counts(min_count, options.margin, draws)
        is_kept = _run_method(reductions, secrets, min_count, options, rng)
        kept_lengths = count_marked(secrets.events.sequences.item_lists, is_kept)
        released_min_count = threshold.compute_min_count(int(np.count_nonzero(kept_lengths)))
        if released_min_count >= min_count:
            return is_kept
        min_count = released_min_count


def _run_method(
    required_reductions: Int64Array,
    secrets: BoundSecrets,
    min_count: int,
    options: MethodOptions,
    rng: np.random.Generator,
) -> BoolArray:
    """Return a mask of kept events that lowers each secret's count by its required reduction."""
    sequences = secrets.events.sequences
    is_kept = np.ones(len(sequences.items), np.bool_)
    secret_indices = np.flatnonzero(required_reductions > 0)
    if not len(secret_indices):
        return is_kept
    patterns = secrets.distinct_patterns.take(secret_indices)
    is_sensitive = contains_any(sequences.map_items(secrets.normalized_codes), patterns)
    # Shuffle, so that no method favors the lowest ids.
    sensitive_indices = rng.permutation(np.flatnonzero(is_sensitive))
    problem = SequenceProblem(
        sequences.take(sensitive_indices),
        secrets.normalized_codes,
        patterns,
        required_reductions[secret_indices],
    )
    method_input = MethodInput(problem, sequences, min_count, float(options.effort or 1), rng)
    event_indices = RaggedArray(sequences.offsets, np.arange(len(is_kept), dtype=np.int32))
    sensitive_events = take_lists(event_indices, sensitive_indices).values
    is_kept[sensitive_events[METHODS[options.method](method_input)]] = False
    return is_kept


def _compute_target_counts(min_count: int, margin: Proportion, draws: Float64Array) -> Int64Array:
    """Map uniform draws to counts between `1 - 2 * margin` and `1 - margin` times `min_count`."""
    min_count = min(min_count, 2**62)
    highest = min(floor(min_count * (1 - to_fraction(margin))), min_count - 1)
    lowest = min(ceil(min_count * (1 - 2 * to_fraction(margin))), highest)
    return highest - (draws * (highest - lowest + 1)).astype(np.int64)


def _derive_seed(secrets: BoundSecrets, threshold: Threshold, options: MethodOptions) -> int:
    """Hash `options.seed` or, without one, the options and the sequences that contain a secret."""
    if options.seed is not None:
        return int.from_bytes(sha256(str(options.seed).encode()).digest(), "big")
    fractions = map(format_sql_decimal, [threshold.min_support or 0, options.margin])
    digest = sha256(" ".join([str(threshold.min_count), *fractions]).encode())
    sequences = secrets.events.sequences.map_items(secrets.normalized_codes)
    indices = np.flatnonzero(contains_any(sequences, secrets.distinct_patterns))
    for array in (indices, *secrets.distinct_patterns, *sequences.take(indices)):
        digest.update(array.astype("<i8").tobytes())
    return int.from_bytes(digest.digest(), "big")
