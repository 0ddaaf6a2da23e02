"""The input of the hiding algorithms."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ppdm_duck.kernels.ragged import Int64Array, RaggedArray


class DeletionProblem(NamedTuple):
    """Quotas to satisfy by deleting items, and frequent itemsets to preserve.

    A quota requires that a number of given baskets stop containing one secret. Every list of item
    codes is ascending and has no duplicates. An entry is one item of one basket, identified by its
    index in `baskets.values`. A solution is a deletion mask: one boolean for each entry.
    """

    baskets: RaggedArray
    """The baskets that contain a secret."""
    costs: NDArray[np.float32]
    """For each entry, the cost of deleting it. An infinite cost forbids the deletion."""
    secrets: RaggedArray
    """For each quota, the items of its secret."""
    supporting_baskets: RaggedArray
    """For each quota, the baskets that count toward it. Each contains the secret."""
    required_reductions: Int64Array
    """For each quota, how many of its supporting baskets must stop containing the secret."""
    itemsets: RaggedArray
    """The frequent itemsets of the full data. Those that contain a secret may be omitted.

    If there are too many, `mining/shortest.py` provides only the shortest.
    """
    slacks: Int64Array
    """For each itemset, how far its support count can decrease while it stays frequent."""

    @property
    def item_count(self) -> int:
        """An exclusive upper bound on the item codes."""
        return max(self.baskets.value_bound, self.itemsets.value_bound)
