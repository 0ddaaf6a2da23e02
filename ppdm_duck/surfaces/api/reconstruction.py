"""The public function that reconstructs baskets from itemsets."""

from dataclasses import dataclass
from typing import Any

from ppdm_duck.io import dataframes
from ppdm_duck.io.mined_patterns import read_mined_patterns
from ppdm_duck.options import document_options
from ppdm_duck.reconstruction.options import ReconstructionOptions
from ppdm_duck.reconstruction.pipeline import reconstruct_table
from ppdm_duck.validation import Proportion


@dataclass(frozen=True, repr=False)
class Reconstruction:
    """The result of `reconstruct`: the baskets, and how far they deviate from the itemsets.

    Attributes:
        data: Rows of `basket` and `item`. An empty basket has one row with a null item.
        errors: Each `itemset` with its `count`, its `rebuilt_count` in `data`, and the relative
            `error`.
        ghosts: The unlisted itemsets that are frequent in `data`, up to `max_len` or to one item
            more than the longest listed itemset.
        mean_error: The mean of the column `error`.
        max_error: The maximum of the column `error`.
        ghost_count: The number of rows in `ghosts`.

    Example:
        >>> import ppdm_duck as ppdm, polars as pl
        >>> result = ppdm.reconstruct(pl.DataFrame({"itemset": [["a"]], "count": [2]}), baskets=3)
        >>> result.max_error, result.ghost_count
        (0.0, 0)
    """

    data: Any
    errors: Any
    ghosts: Any
    mean_error: float
    max_error: float
    ghost_count: int

    def __repr__(self) -> str:
        return (
            f"Counts are off by {self.mean_error:.2%} on average and {self.max_error:.2%} at most. "
            f"{self.ghost_count:,} unlisted itemset(s) are frequent."
        )


@document_options(ReconstructionOptions)
def reconstruct(
    itemsets: Any,
    *,
    baskets: int | None = None,
    min_support: Proportion | None = None,
    min_count: int | None = None,
    max_len: int | None = None,
    seed: int | str = 0,
) -> Reconstruction:
    """Build a table of baskets in which the given itemsets have the given counts.

    If every itemset that occurs is listed, the result is exactly the original table. Otherwise it
    is an approximation that tries to keep unlisted itemsets below the threshold, which defaults to
    the lowest listed count.

    Args:
        itemsets: A table or file with `itemset`, and `count` or `support`. Every subset of a
            listed itemset must be listed. Counts are rounded.
        **options

    Returns:
        A `Reconstruction`, whose tables have the same type as `itemsets`.

    Raises:
        OptionError: An option is invalid, or the number of baskets is unknown.
        DataError: `itemsets` is malformed, lacks a subset, or has contradictory counts.
        TooLargeError: The table would exceed 200 million rows, or approximating it would exceed
            the limits on itemsets.

    Example:
        >>> import ppdm_duck as ppdm, polars as pl
        >>> itemsets = pl.DataFrame({"itemset": [["a"], ["b"], ["a", "b"]], "count": [2, 1, 1]})
        >>> data = ppdm.reconstruct(itemsets, baskets=2).data
        >>> sorted(data.group_by("basket").agg("item")["item"].to_list())
        [['a'], ['a', 'b']]
    """
    options = ReconstructionOptions(min_support, min_count, max_len, baskets, seed)
    table = reconstruct_table(read_mined_patterns(itemsets), options)
    relative_errors = table.errors["error"].to_numpy()
    return Reconstruction(
        data=dataframes.convert_to_input_type(itemsets, table.rows),
        errors=dataframes.convert_to_input_type(itemsets, table.errors),
        ghosts=dataframes.convert_to_input_type(itemsets, table.ghosts),
        mean_error=float(relative_errors.mean()),
        max_error=float(relative_errors.max()),
        ghost_count=table.ghosts.height,
    )
