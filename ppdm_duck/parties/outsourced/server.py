"""The mining server, which counts candidate filters in basket filters."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ppdm_duck.errors import PartyError
from ppdm_duck.kernels.bloom import FoldedFilters, count_containing_filters
from ppdm_duck.kernels.ragged import Int64Array, UInt64Array
from ppdm_duck.parties.outsourced.filters import Filters


class Request(NamedTuple):
    """A batch of candidates for the server to count.

    Attributes:
        label: The `label` of the owner's `Filters`.
        candidates: One unfolded filter per candidate, as a `uint64` matrix.
        min_count: The threshold.
        corrected: Whether to raise the threshold by the expected false positives.
    """

    label: str
    candidates: UInt64Array
    min_count: int
    corrected: bool


class Reply(NamedTuple):
    """The server's answer to a `Request`.

    Attributes:
        passes: Whether each candidate reaches the threshold.
        counts: The number of filters that match each candidate, an upper bound on its true count.
    """

    passes: NDArray[np.bool_]
    counts: Int64Array


class Server:
    """Count candidates for an `Owner`, without its key, item names or basket ids.

    Args:
        filters: The owner's `filters`.

    Example:
        >>> import polars as pl
        >>> from ppdm_duck.parties.outsourced import Owner, Server
        >>> owner = Owner(pl.DataFrame({"basket": [1, 1, 2, 2], "item": ["tea", "jam"] * 2}))
        >>> owner.mine(Server(owner.filters), min_count=2).sent
        1
    """

    def __init__(self, filters: Filters) -> None:
        self._filters, self._folded = filters, FoldedFilters.from_matrices(filters.groups)
        self._basket_count = len(self._folded.offsets) - 1
        # Bits that are set in every filter, such as those of virtual items, exclude no basket.
        word_count = filters.bits // 64
        common_bits = [
            np.resize(np.bitwise_and.reduce(group), word_count) for group in filters.groups
        ]
        self._informative_bits = ~np.bitwise_and.reduce(common_bits)

    def count(self, request: Request) -> Reply:
        """Count the filters that have every bit of each candidate, and apply the threshold.

        This is the only method that `Owner.mine` calls.

        Args:
            request: The candidates and their threshold.

        Returns:
            A `Reply` with one entry per candidate.

        Raises:
            PartyError: The request was made with a different key than the filters.
        """
        if request.label != self._filters.label:
            raise PartyError(
                "The server holds filters that were made with another key. "
                "Create it from this owner's filters."
            )
        candidates = request.candidates & self._informative_bits
        counts = count_containing_filters(self._folded, candidates, self._filters.hashes)
        correction = self._estimate_false_positives(candidates, counts) if request.corrected else 0
        return Reply(counts - correction >= request.min_count, counts)

    def _estimate_false_positives(
        self, candidates: UInt64Array, counts: Int64Array
    ) -> NDArray[np.float64]:
        """Return (N - count) f / (1 - f), for N baskets and a false-positive probability f.

        The paper assumes that each bit is set in half the filters. Folded filters are sparser, so f
        is averaged over the filter lengths, each with its measured fill.
        """
        set_bit_counts = np.bitwise_count(candidates).sum(axis=1)
        informative_count = int(np.bitwise_count(self._informative_bits).sum())
        probabilities = np.zeros(len(candidates))
        for group in filter(len, self._filters.groups):
            mean_zero_count = np.bitwise_count(~group).mean() / 64 * self._filters.bits
            fill = 1 - mean_zero_count / max(informative_count, 1)
            probabilities += len(group) / self._basket_count * fill**set_bit_counts
        unmatched_counts = self._basket_count - counts
        return np.asarray(unmatched_counts * probabilities / np.maximum(1 - probabilities, 1e-9))
