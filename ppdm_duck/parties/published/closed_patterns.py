"""Closed itemsets of sites with different baskets, computed on ZDDs (Ootaki and Yamamoto)."""

from itertools import compress
from typing import Literal, Unpack, get_args

from ppdm_duck.errors import OptionError
from ppdm_duck.kernels.list_columns import ItemDecoder
from ppdm_duck.kernels.mining import Itemsets
from ppdm_duck.mining.frames import build_itemset_frame
from ppdm_duck.parties.in_process import SiteTables
from ppdm_duck.parties.published.secure_sum import SecureSum
from ppdm_duck.parties.published.simulation import ProtocolOptions, Simulation, to_decoder_input
from ppdm_duck.parties.published.transcript import ProtocolResult
from ppdm_duck.validation import check_choice

MergeMethod = Literal["horizontal_dummies", "vertical_dummies", "truth_tables"]


def ootaki_yamamoto(
    sites: SiteTables,
    *,
    method: MergeMethod = "horizontal_dummies",
    **options: Unpack[ProtocolOptions],
) -> ProtocolResult:
    """Mine frequent closed itemsets by merging the sites' closed patterns in a tournament.

    This leaks every distinct basket. The paper ends with all closed patterns of the pooled data;
    here a secure sum then counts them. Requires the extra `study`.

    Args:
        sites: Two to eight tables or files with different baskets, as a list or a dict by name.
        method: How two sites merge: `"horizontal_dummies"`, `"vertical_dummies"` (up to 250,000
            pairs of closed patterns in a merge) or `"truth_tables"` (up to 16 items).
        **options: `min_support` or `min_count`, and `basket`, `item` and `layout`, as in
            `ppdm.itemsets`.

    Returns:
        A `ProtocolResult` with the frequent closed itemsets, and no rules.

    Raises:
        OptionError: An option is invalid, or `min_confidence` or `max_len` is given.
        DataError: A table cannot be read, or the sites' item types differ.
        TooLargeError: There are over 1,000 baskets, 1,000 items or 20,000 closed patterns, or a
            limit of `method` is exceeded.

    Example:
        >>> import polars as pl
        >>> from ppdm_duck.parties import published
        >>> store = pl.DataFrame({"basket": [1, 1, 2], "item": ["tea", "jam", "tea"]})
        >>> result = published.ootaki_yamamoto([store, store], min_count=2)
        >>> sorted(result.itemsets["itemset"].to_list())
        [['jam', 'tea'], ['tea']]
    """
    from ppdm_duck.parties.published.tournament import run_tournament  # imports graphillion

    check_choice("method", method, get_args(MergeMethod))
    for name in ("min_confidence", "max_len"):
        if (value := options.get(name)) is not None:
            raise OptionError(
                f"ootaki_yamamoto finds all closed itemsets, and does not accept {name}; "
                f"got {value!r}."
            )
    simulation = Simulation(sites, options)
    closed_patterns = run_tournament(simulation, method)
    secure_sum = SecureSum(simulation.transcript)
    secure_sum.open_sums(simulation.site_sizes, "baskets")
    counts = secure_sum.open_sums(simulation.count_locally(closed_patterns), "counts")
    is_frequent, decoder = counts >= simulation.min_count, ItemDecoder(simulation.items)
    frequent_patterns = to_decoder_input(list(compress(closed_patterns, is_frequent)), decoder)
    itemsets = build_itemset_frame(
        Itemsets(frequent_patterns, counts[is_frequent]), decoder, simulation.basket_count
    )
    return ProtocolResult(itemsets, None, simulation.items, simulation.transcript)
