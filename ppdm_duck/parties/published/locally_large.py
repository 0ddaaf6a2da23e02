"""Horizontal mining: FDM (Cheung et al. 1996), and Kantarcioglu and Clifton (2004).

Both use one lemma: a frequent itemset is locally large (frequent in the local baskets) at one or
more sites. Only locally large itemsets therefore need to be counted across sites.
"""

from itertools import combinations, pairwise
from typing import Unpack

import numpy as np
import polars as pl

from ppdm_duck.kernels.list_columns import ItemDecoder
from ppdm_duck.kernels.mining import Rules
from ppdm_duck.kernels.ragged import Int32Array, Int64Array
from ppdm_duck.mining.frames import build_rule_frame, round_up_confidence
from ppdm_duck.mining.frequent_itemsets import FrequentItemsets
from ppdm_duck.mining.levelwise import CandidateResult
from ppdm_duck.parties.in_process import SiteTables
from ppdm_duck.parties.mpc.secret_sharing import BoolArray
from ppdm_duck.parties.published.secure_sum import SecureSum
from ppdm_duck.parties.published.secure_union import compute_secure_union
from ppdm_duck.parties.published.simulation import (
    MAX_PATTERNS,
    ProtocolOptions,
    Simulation,
    check_limit,
    to_decoder_input,
)
from ppdm_duck.parties.published.transcript import ProtocolResult


def fdm(sites: SiteTables, **options: Unpack[ProtocolOptions]) -> ProtocolResult:
    """Mine sites with different baskets by fast distributed mining (FDM).

    Sites broadcast their locally frequent itemsets and their counts. FDM claims no privacy.

    Args:
        sites: Two to eight tables or files, as a list or as a dict by site name.
        **options: `min_support` or `min_count`, and `min_confidence`, `max_len`, `basket`, `item`
            and `layout`, as in `ppdm.rules`.

    Returns:
        A `ProtocolResult` with the pooled patterns and the transcript.

    Raises:
        OptionError: An option is invalid.
        DataError: A table cannot be read, or the sites' item types differ.
        TooLargeError: There are over 20,000 baskets, 1,000 items or 20,000 candidates.

    Example:
        >>> import polars as pl
        >>> from ppdm_duck.parties import published
        >>> store = pl.DataFrame({"basket": [1, 1, 2], "item": ["tea", "jam", "tea"]})
        >>> published.fdm([store, store], min_count=3).itemsets.select("itemset", "count").rows()
        [(['tea'], 4)]
    """
    simulation = Simulation(sites, options)
    transcript = simulation.transcript
    for site, site_data in zip(transcript.sites, simulation.sites, strict=True):
        transcript.broadcast(site, "baskets", site_data.baskets.size)

    def test_candidates(candidates: Int32Array) -> CandidateResult:
        counts, _, is_large = _find_locally_large(simulation, candidates)
        in_union = is_large.any(axis=0)
        for site, is_large_at_site in zip(transcript.sites, is_large, strict=True):
            transcript.broadcast(site, "locally large itemsets", candidates[is_large_at_site])
        for site, site_counts in zip(transcript.sites, counts, strict=True):
            transcript.broadcast(site, "local counts", site_counts[in_union])
        return simulation.apply_threshold(counts.sum(axis=0) * in_union)

    return simulation.mine_patterns(test_candidates)


def kantarcioglu_clifton(
    sites: SiteTables, *, collusion_proof: bool = False, **options: Unpack[ProtocolOptions]
) -> ProtocolResult:
    """Mine sites with different baskets by FDM, with a secure union and secure sums.

    This leaks the sizes of intersections of the sites' itemsets, and the itemsets that are frequent
    at only one site. The paper opens no count; here the secure sum also opens the number of baskets
    and the counts of frequent itemsets, to fill the result columns.

    Args:
        sites: Three to eight tables or files, as a list or as a dict by site name.
        collusion_proof: Whether each site splits its addend among all sites. Otherwise a sum passes
            around a ring, and a site's two neighbours can together learn its counts.
        **options: `min_support` or `min_count`, and `min_confidence`, `max_len`, `basket`, `item`
            and `layout`, as in `ppdm.rules`.

    Returns:
        A `ProtocolResult` with the pooled patterns and the transcript.

    Raises:
        OptionError: An option is invalid, or there are only two sites.
        DataError: A table cannot be read, or the sites' item types differ.
        TooLargeError: There are over 20,000 baskets, 1,000 items, or 20,000 candidates or rules.

    Example:
        >>> import polars as pl
        >>> from ppdm_duck.parties import published
        >>> store = pl.DataFrame({"basket": [1, 1, 2], "item": ["tea", "jam", "tea"]})
        >>> result = published.kantarcioglu_clifton([store] * 3, min_count=4)
        >>> result.itemsets.select("itemset", "count").rows()
        [(['tea'], 6)]
    """
    simulation = Simulation(sites, options)
    simulation.check_site_count(minimum=3)
    secure_sum = SecureSum(simulation.transcript, collusion_proof)
    secure_sum.open_sums(simulation.site_sizes, "baskets")

    def test_candidates(candidates: Int32Array) -> CandidateResult:
        counts, excess, is_large = _find_locally_large(simulation, candidates)
        passes = compute_secure_union(simulation.transcript, candidates, is_large)
        passes[passes] = secure_sum.is_non_negative(excess[:, passes], "support")
        return CandidateResult(passes, secure_sum.open_sums(counts[:, passes], "counts"))

    frequent = simulation.mine_itemsets(test_candidates)
    rules = _find_confident_rules(simulation, secure_sum, frequent)
    itemsets = simulation.query.build_itemsets(frequent)
    return ProtocolResult(itemsets, rules, simulation.items, simulation.transcript)


def _find_locally_large(
    simulation: Simulation, candidates: Int32Array
) -> tuple[Int64Array, Int64Array, BoolArray]:
    """Return the local count, excess support and locally large flag, each as `[site, candidate]`.

    The excess is `count - min_support * site_size`, times the pooled number of baskets so that it
    is an integer.
    """
    counts = np.array([site.count_supports(candidates) for site in simulation.sites], np.int64)
    min_count = min(simulation.min_count, simulation.basket_count + 1)
    excess = counts * simulation.basket_count - min_count * simulation.site_sizes
    return counts, excess, (excess >= 0) & (counts > 0)


def _find_confident_rules(
    simulation: Simulation, secure_sum: SecureSum, frequent: FrequentItemsets
) -> pl.DataFrame | None:
    """Return the rules X => Y for which the sites' sum of `count(XY) - c * count(X)` is >= 0."""
    if simulation.query.min_confidence is None:
        return None
    (offsets, codes), counts = frequent.itemsets
    itemsets = [tuple(codes[start:end].tolist()) for start, end in pairwise(offsets)]
    check_limit(sum(2 ** len(itemset) - 2 for itemset in itemsets), MAX_PATTERNS, "rules to test")
    indices = {itemset: index for index, itemset in enumerate(itemsets)}
    index_triples = [
        (
            indices[itemset],
            indices[antecedent],
            indices[tuple(code for code in itemset if code not in antecedent)],
        )
        for itemset in itemsets
        for length in range(1, len(itemset))
        for antecedent in combinations(itemset, length)
    ]
    candidates = np.array(index_triples, np.int64).reshape(-1, 3)
    local_counts = simulation.count_locally(itemsets)
    min_confidence = round_up_confidence(simulation.query.min_confidence, simulation.basket_count)
    excess = (
        local_counts[:, candidates[:, 0]] * min_confidence.denominator
        - local_counts[:, candidates[:, 1]] * min_confidence.numerator
    )
    is_confident = secure_sum.is_non_negative(excess, "confidence")
    itemset_indices, antecedent_indices, consequent_indices = candidates[is_confident].T
    decoder = ItemDecoder(simulation.items)
    rules = Rules(
        antecedents=to_decoder_input([itemsets[index] for index in antecedent_indices], decoder),
        consequents=to_decoder_input([itemsets[index] for index in consequent_indices], decoder),
        counts=counts[itemset_indices],
        antecedent_counts=counts[antecedent_indices],
        consequent_counts=counts[consequent_indices],
    )
    return build_rule_frame(rules, decoder, simulation.basket_count)
