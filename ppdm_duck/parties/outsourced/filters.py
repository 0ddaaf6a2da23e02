"""Encodes baskets and candidates as keyed Bloom filters, on the owner's side."""

import secrets
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from numbers import Integral

import numpy as np

from ppdm_duck.errors import OptionError
from ppdm_duck.kernels.bloom import BitPositions, build_filters
from ppdm_duck.kernels.ragged import Int32Array, RaggedArray, UInt64Array, compute_offsets
from ppdm_duck.parties.mpc.secret_sharing import MaskGenerator, generate_key
from ppdm_duck.validation import Proportion, check_proportion

_VALID_BIT_COUNTS = [64 << shift for shift in range(9)]
_MAX_OPTION_COUNT = 32  # for hashes, virtual_items and pad_to
_BASKETS_PER_BATCH = 1 << 14


@dataclass(frozen=True)
class FilterOptions:
    """The public parameters of the filters, as `Owner` documents them."""

    bits: int
    hashes: int
    max_fill: Proportion
    virtual_items: int
    pad_to: int

    def __post_init__(self) -> None:
        if not (isinstance(self.bits, Integral) and self.bits in _VALID_BIT_COUNTS):
            raise OptionError(
                f"bits must be a power of two from 64 to {_VALID_BIT_COUNTS[-1]}; "
                f"got {self.bits!r}."
            )
        check_proportion("max_fill", self.max_fill)
        for name, minimum in {"hashes": 1, "virtual_items": 0, "pad_to": 0}.items():
            value = getattr(self, name)
            if type(value) is not int or not minimum <= value <= _MAX_OPTION_COUNT:
                raise OptionError(
                    f"{name} must be an integer from {minimum} to {_MAX_OPTION_COUNT}; "
                    f"got {value!r}."
                )


@dataclass(frozen=True)
class Filters:
    """The baskets' Bloom filters, which are all that the server holds.

    Attributes:
        label: A random id of the key. The server rejects requests that have another label.
        bits: The length of a filter before folding.
        hashes: The number of hash functions.
        groups: One `uint64` matrix for each folded length, with a row per basket in random order.
    """

    label: str
    bits: int
    hashes: int
    groups: tuple[UInt64Array, ...] = field(repr=False)

    @property
    def size_bytes(self) -> int:
        """The total size of the filters."""
        return sum(group.nbytes for group in self.groups)


class FilterEncoder:
    """Maps each item to pseudorandom bit positions, under a new key from the operating system."""

    def __init__(self, item_count: int, options: FilterOptions) -> None:
        self._options, self._item_count = options, item_count
        self._generator = MaskGenerator(generate_key())
        # The virtual items have the codes from item_count up.
        self._bit_positions = self._generate_bit_positions(item_count + options.virtual_items)
        self._rng = np.random.default_rng()

    def encode_baskets(self, baskets: RaggedArray) -> Filters:
        """Encode each basket with all virtual items and any padding, then fold and shuffle."""
        options, filters_by_width = self._options, defaultdict(list)
        virtual_codes = np.arange(self._item_count, len(self._bit_positions), dtype=np.int32)
        virtual_filter = self._encode_itemsets(virtual_codes[None])
        for start in range(0, max(baskets.size, 1), _BASKETS_PER_BATCH):
            batch = RaggedArray(
                baskets.offsets[start : start + _BASKETS_PER_BATCH + 1], baskets.values
            )
            item_filters = build_filters(batch, self._bit_positions, options.bits)
            unfolded = item_filters | virtual_filter | self._encode_padding(batch)
            for group in fold_filters(unfolded, float(options.max_fill)):
                filters_by_width[group.shape[1]].append(group)
        groups = (
            self._rng.permutation(np.concatenate(parts)) for parts in filters_by_width.values()
        )
        return Filters(secrets.token_hex(16), options.bits, options.hashes, tuple(groups))

    def encode_candidates(self, candidates: Int32Array) -> UInt64Array:
        """Encode each candidate with one random virtual item, which does not change its count."""
        if virtual_count := self._options.virtual_items:
            virtual_indices = self._rng.integers(
                virtual_count, size=len(candidates), dtype=np.int32
            )
            candidates = np.column_stack([candidates, self._item_count + virtual_indices])
        return self._encode_itemsets(candidates)

    def _encode_itemsets(self, itemsets: Int32Array) -> UInt64Array:
        item_lists = RaggedArray(np.arange(len(itemsets) + 1) * itemsets.shape[1], itemsets.ravel())
        return build_filters(item_lists, self._bit_positions, self._options.bits)

    def _encode_padding(self, baskets: RaggedArray) -> UInt64Array:
        """Encode single-use random items for short baskets, so no filter exposes a lone item."""
        offsets = compute_offsets(np.maximum(self._options.pad_to - np.diff(baskets.offsets), 0))
        padding = RaggedArray(offsets, np.arange(offsets[-1], dtype=np.int32))
        bit_positions = self._generate_bit_positions(len(padding.values))
        return build_filters(padding, bit_positions, self._options.bits)

    def _generate_bit_positions(self, item_count: int) -> BitPositions:
        random_words = self._generator.generate_mask((item_count, self._options.hashes), np.uint16)
        return random_words & np.uint16(self._options.bits - 1)


def fold_filters(filters: UInt64Array, max_fill: float) -> Iterator[UInt64Array]:
    """Yield the folded filters, grouped by length.

    A filter is folded by OR-ing its halves, for as long as the result's fill is at most `max_fill`.
    """
    while filters.shape[1] > 1:
        folded = np.bitwise_or(*np.hsplit(filters, 2))
        is_sparse = np.bitwise_count(folded).sum(axis=1) <= max_fill * 64 * folded.shape[1]
        yield filters[~is_sparse]
        filters = folded[is_sparse]
    yield filters
