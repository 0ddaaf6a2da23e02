"""The data owner, which keeps the baskets and the key, generates candidates and recounts them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ppdm_duck.io.columns import BASKET, ITEM, ColumnOptions, Layout, Names
from ppdm_duck.io.source_reader import open_source
from ppdm_duck.kernels.ragged import Int32Array
from ppdm_duck.mining.frequent_itemsets import FrequentItemsets
from ppdm_duck.mining.levelwise import CandidateResult, mine_levels
from ppdm_duck.parties.mining.baskets import read_site_baskets
from ppdm_duck.parties.mpc.secret_sharing import BoolArray
from ppdm_duck.parties.outsourced.filters import FilterEncoder, FilterOptions
from ppdm_duck.parties.outsourced.server import Request, Server
from ppdm_duck.parties.patterns import PatternQuery, PatternResult
from ppdm_duck.validation import Proportion

_MAX_REQUEST_BITS = 1 << 28


@dataclass(frozen=True)
class OutsourcedResult(PatternResult):
    """The result of `Owner.mine`. All counts are exact.

    Attributes:
        itemsets: A Polars frame with the columns of `ppdm.itemsets`.
        rules: A Polars frame with the columns of `ppdm.rules`. Requires `min_confidence`.
        complete_from: No itemset with at least this count is missing.
        sent: The number of candidates that the server counted.
        recounted: The number of candidates that passed at the server, and that the owner recounted.
    """

    complete_from: int
    sent: int
    recounted: int


class Owner:
    """Encode baskets as Bloom filters for a server, under a new key that stays in this object.

    Filters that are too full cause more recounts, but never an incorrect result.

    Args:
        data: A table or file whose items are integers or strings.
        basket: The column or columns that identify a basket.
        item: The item column or columns.
        layout: The layout of the table, as in `ppdm.itemsets`.
        bits: The length of a filter before folding: a power of two from 64 to 16,384.
        hashes: The number of bits that an item sets, from 1 to 32.
        max_fill: A filter's halves are merged for as long as at most this fraction of the resulting
            bits is set. The folded length discloses a basket's approximate size; 0 turns folding
            off.
        virtual_items: The number of items, up to 32, that are added to every basket. One of them is
            added to each candidate.
        pad_to: Shorter baskets are padded with random items to this length, up to 32.

    Attributes:
        filters: The `Filters` to give to the `Server`.

    Raises:
        OptionError: An option is out of range.
        DataError: The data cannot be read, or its items have an unsupported type.

    Example:
        >>> import polars as pl
        >>> from ppdm_duck.parties.outsourced import Owner
        >>> lines = pl.DataFrame({"basket": [1, 1, 2], "item": ["tea", "jam", "tea"]})
        >>> Owner(lines, bits=256, max_fill=0).filters.size_bytes
        64
    """

    def __init__(
        self,
        data: Any,
        *,
        basket: Names | None = BASKET,
        item: Names = ITEM,
        layout: Layout | None = None,
        bits: int = 1024,
        hashes: int = 10,
        max_fill: Proportion = 0.5,
        virtual_items: int = 2,
        pad_to: int = 4,
    ) -> None:
        options = FilterOptions(bits, hashes, max_fill, virtual_items, pad_to)
        self._data = read_site_baskets(open_source(data, ColumnOptions(basket, item, layout)))
        self._encoder = FilterEncoder(len(self._data.items), options)
        self.filters = self._encoder.encode_baskets(self._data.baskets)

    def mine(
        self,
        server: Server,
        *,
        min_support: Proportion | None = None,
        min_count: int | None = None,
        min_confidence: Proportion | None = None,
        max_len: int | None = None,
        corrected: bool = False,
    ) -> OutsourcedResult:
        """Mine frequent itemsets and rules, with `server` pruning the candidates.

        Args:
            server: A `Server` that holds `filters`, or a proxy with the same method `count`.
            min_support: The threshold as a fraction of the baskets. Mutually exclusive with
                `min_count`.
            min_count: The threshold as a number of baskets.
            min_confidence: If given, also mine the rules with at least this confidence.
            max_len: The maximum number of items in an itemset or a rule.
            corrected: Whether the server raises each candidate's threshold by its expected false
                positives. That saves recounts, but can miss itemsets near the threshold.

        Returns:
            An `OutsourcedResult`, with exact counts.

        Raises:
            OptionError: There is no threshold, or an option is out of range.
            PartyError: The server holds another owner's filters.
            TooLargeError: There are too many candidates.

        Example:
            >>> import polars as pl
            >>> from ppdm_duck.parties.outsourced import Owner, Server
            >>> owner = Owner(pl.DataFrame({"basket": [1, 1, 2, 2], "item": ["tea", "jam"] * 2}))
            >>> result = owner.mine(Server(owner.filters), min_count=2)
            >>> sorted(result.itemsets["itemset"].to_list())
            [['jam'], ['jam', 'tea'], ['tea']]
        """
        query = PatternQuery(min_support, min_count, min_confidence, max_len)
        data, batch_size = self._data, _MAX_REQUEST_BITS // self.filters.bits
        complete_from = threshold = query.compute_min_count(data.baskets.size)
        sent_count = recounted_count = 0

        def query_server(candidates: Int32Array) -> BoolArray:
            nonlocal complete_from, sent_count, recounted_count
            filters = self._encoder.encode_candidates(candidates)
            passes, counts = server.count(
                Request(self.filters.label, filters, threshold, corrected)
            )
            complete_from = max(complete_from, int(counts[~passes].max(initial=0)) + 1)
            sent_count += len(passes)
            recounted_count += int(passes.sum())
            return passes

        def test_candidates(candidates: Int32Array) -> CandidateResult:
            passes = np.ones(len(candidates), np.bool_)
            if candidates.shape[1] > 1:  # single items are counted locally, as the paper advises
                batches = np.split(candidates, range(batch_size, len(candidates), batch_size))
                passes = np.concatenate([query_server(batch) for batch in batches])
            counts = data.count_supports(candidates[passes]).view(np.int64)
            passes[passes] = counts >= threshold
            return CandidateResult(passes, counts[counts >= threshold])

        levels = list(mine_levels(len(data.items), test_candidates, max_len))
        frequent = FrequentItemsets.from_levels(levels, data.items, data.baskets.size)
        itemsets, rules = query.build_itemsets(frequent), query.build_rules(frequent)
        return OutsourcedResult(itemsets, rules, complete_from, sent_count, recounted_count)
