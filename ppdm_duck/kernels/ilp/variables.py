"""The variables of every program: how many baskets of one class get one subset of deletions.

With one variable per candidate, the linear relaxation could delete a fraction of every item at a
fraction of the loss. One variable per subset gives a tighter relaxation, and lets equivalent
baskets be merged.
"""

from collections.abc import Sequence
from functools import cache, cached_property, partial
from itertools import islice

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ppdm_duck import progress
from ppdm_duck.kernels.ilp.solver import ConstraintBlock, IntegerProgram
from ppdm_duck.kernels.ilp.subsets import QuotaSets, SubsetGenerator
from ppdm_duck.kernels.list_columns import to_list_column, to_ragged_array
from ppdm_duck.kernels.local_search.at_risk import find_at_risk_itemsets
from ppdm_duck.kernels.local_search.candidates import find_candidates
from ppdm_duck.kernels.local_search.problem import DeletionProblem
from ppdm_duck.kernels.ragged import (
    Int32Array,
    Int64Array,
    RaggedArray,
    UInt64Array,
    compute_offsets,
)
from ppdm_duck.kernels.ragged_ops import (
    create_item_hashes,
    filter_values,
    get_list,
    get_list_indices,
    hash_lists,
    take_lists,
)

ENUMERATION_COST = 40
"""Enumerating a basket class or a subset takes as long as this many coefficients, and counts so."""

IndicatorMatrix = NDArray[np.float32]


class ProgramSizeError(Exception):
    """The program would have more coefficients than allowed."""


class BasketClasses:
    """Classes of baskets that have the same candidates, quotas and at-risk itemsets."""

    def __init__(self, problem: DeletionProblem, seed: int) -> None:
        is_needed = (problem.required_reductions > 0)[get_list_indices(problem.supporting_baskets)]
        self.problem = problem._replace(
            supporting_baskets=filter_values(problem.supporting_baskets, is_needed)
        )
        self.candidates = find_candidates(self.problem, np.random.default_rng(seed % 2**64))
        self.at_risk = find_at_risk_itemsets(self.problem, self.candidates)
        self.basket_lengths = np.diff(problem.baskets.offsets)[self.candidates.baskets]
        self.members = self._group_baskets()

    def get_quota_sets(self, basket: int) -> QuotaSets:
        """Return the quotas that each of the basket's candidates contributes to."""
        candidates = self.candidates
        basket_candidates = range(candidates.offsets[basket], candidates.offsets[basket + 1])
        return tuple(
            frozenset(candidates.quota_of_match[get_list(candidates.matches, candidate)].tolist())
            for candidate in basket_candidates
        )

    def get_exposed_itemsets(self, basket: int) -> tuple[Int32Array, IndicatorMatrix]:
        """Return the basket's at-risk classes, and which of them contain each candidate's item."""
        at_risk, offsets = self.at_risk, self.candidates.offsets
        entries = slice(*at_risk.exposed.offsets[basket : basket + 2])
        rows = at_risk.candidate_rows[offsets[basket] : offsets[basket + 1]]
        words = at_risk.exposed.word_indices[entries]
        bits = at_risk.item_bitsets[np.ix_(rows, words)] & at_risk.exposed.bits[entries]
        contains_item = np.unpackbits(
            np.ascontiguousarray(bits).view(np.uint8), axis=1, bitorder="little"
        )
        lanes = np.flatnonzero(contains_item.any(axis=0)).astype(np.int32)
        return 64 * words[lanes // 64] + lanes % 64, contains_item[:, lanes].astype(np.float32)

    def _group_baskets(self) -> RaggedArray:
        candidates = self.candidates
        matches = self.candidates.matches
        exposed = self.at_risk.exposed
        quotas = pl.Series(candidates.quota_of_match[matches.values[: matches.offsets[-1]]])
        group_keys = {
            "items": to_list_column(candidates.offsets, pl.Series(candidates.items)),
            "quotas": to_list_column(matches.offsets[candidates.offsets], quotas),
            "words": to_list_column(exposed.offsets, pl.Series(exposed.word_indices)),
            "bits": to_list_column(exposed.offsets, pl.Series(exposed.bits)),
            "emptiable_length": self.basket_lengths * candidates.can_become_empty,
        }
        baskets = pl.DataFrame(group_keys).with_row_index().filter(pl.col("items").list.len() > 0)
        return to_ragged_array(
            baskets.group_by(*group_keys, maintain_order=True).agg("index")["index"]
        )


class Variables:
    """The variables of a program. Each applies one subset of deletions to one class of baskets.

    Attributes:
        basket_class: For each variable, its class of baskets.
        subsets: For each variable, the candidates that it deletes, as indices within a basket.
        quotas: For each variable, the quotas that it contributes to.
        affected: For each variable, the at-risk classes whose support it reduces.
        empties_basket: For each variable, whether it deletes every item of the basket.
        size: The number of coefficients, plus the cost of enumeration.
    """

    def __init__(
        self, basket_classes: BasketClasses, generate_subsets: SubsetGenerator, max_size: float
    ) -> None:
        """Enumerate the variables, or raise `ProgramSizeError` past `max_size` coefficients."""
        enumerate_subsets = cache(partial(_enumerate_subsets, generate_subsets, max_size))
        self.basket_classes, members = basket_classes, basket_classes.members
        self.size = ENUMERATION_COST * members.size
        _check_size(self.size, max_size)
        representatives, parts = members.values[members.offsets[:-1]], []
        for basket in representatives:
            progress.wait_for_futures([])  # Check for Ctrl-C.
            in_subset, quotas = enumerate_subsets(
                basket_classes.get_quota_sets(basket),
                bool(basket_classes.candidates.can_become_empty[basket]),
            )
            exposed, contains_item = basket_classes.get_exposed_itemsets(basket)
            min_added_size = (
                in_subset.sum(axis=0) @ contains_item.sum(axis=1) / in_subset.sum(axis=1).max()
            )
            _check_size(self.size + float(min_added_size), max_size)  # before allocating
            affected = _list_nonzero_labels(in_subset @ contains_item, exposed)
            self.size += len(in_subset) + len(quotas.values) + len(affected.values)
            _check_size(self.size, max_size)
            parts.append(
                (
                    _list_nonzero_labels(in_subset, np.arange(len(contains_item), dtype=np.int32)),
                    quotas,
                    affected,
                )
            )
        self.basket_class = np.repeat(
            np.arange(members.size), [subsets.size for subsets, _, _ in parts]
        )
        self.subsets, self.quotas, self.affected = map(_concatenate_lists, zip(*parts, strict=True))
        self.empties_basket = (
            np.diff(self.subsets.offsets)
            == basket_classes.basket_lengths[representatives[self.basket_class]]
        )

    def build_program(self, costs: NDArray[np.number]) -> IntegerProgram:
        """Build the program. Its rows are the at-risk classes, quotas and basket classes."""
        class_sizes = np.diff(self.basket_classes.members.offsets)
        return IntegerProgram.from_blocks(
            costs,
            class_sizes[self.basket_class],
            ConstraintBlock(self.affected, 1, self.basket_classes.at_risk.slacks.ravel()),
            ConstraintBlock(self.quotas, -1, -self.basket_classes.problem.required_reductions),
            ConstraintBlock(
                RaggedArray(
                    np.arange(len(self.basket_class) + 1), self.basket_class.astype(np.int32)
                ),
                1,
                class_sizes,
            ),
        )

    def decode_solution(self, values: NDArray[np.float64]) -> NDArray[np.bool_]:
        """Convert the variables' `values` to a deletion mask over `problem.baskets.values`."""
        candidates, members = self.basket_classes.candidates, self.basket_classes.members
        variables = np.repeat(
            np.arange(len(self.basket_class)), np.rint(values[: len(self.basket_class)]).astype(int)
        )
        classes, subsets = self.basket_class[variables], take_lists(self.subsets, variables)
        member_indices = np.arange(len(variables)) - np.searchsorted(classes, classes)
        baskets = members.values[members.offsets[classes] + member_indices]
        is_deleted = np.zeros(len(self.basket_classes.problem.costs), np.bool_)
        is_deleted[
            candidates.entries[
                candidates.offsets[baskets][get_list_indices(subsets)] + subsets.values
            ]
        ] = True
        return is_deleted

    def encode_solution(self, is_deleted: NDArray[np.bool_]) -> Int64Array:
        """Convert a deletion mask to variable values. Each subset that it uses needs a variable."""
        candidates, members = self.basket_classes.candidates, self.basket_classes.members
        baskets = take_lists(
            RaggedArray(candidates.offsets, candidates.entries.astype(np.int32)),
            members.values.astype(np.int64),
        )
        local_indices = np.arange(len(baskets.values)) - baskets.offsets[get_list_indices(baskets)]
        subsets = filter_values(
            RaggedArray(baskets.offsets, local_indices.astype(np.int32)), is_deleted[baskets.values]
        )
        edited = np.flatnonzero(np.diff(subsets.offsets))
        used_hashes = self._hash_variables(
            get_list_indices(members)[edited], take_lists(subsets, edited)
        )
        variable_hashes = self._hash_variables(self.basket_class, self.subsets)
        used_hashes.sort()
        return np.searchsorted(used_hashes, variable_hashes, "right") - np.searchsorted(
            used_hashes, variable_hashes
        )

    @cached_property
    def _hashes(self) -> UInt64Array:
        return create_item_hashes(self.subsets.value_bound + self.basket_classes.members.size)

    def _hash_variables(self, classes: Int64Array, subsets: RaggedArray) -> UInt64Array:
        return self._hashes[-1 - classes] + hash_lists(subsets, self._hashes)


def _enumerate_subsets(
    generate_subsets: SubsetGenerator,
    max_size: float,
    quota_sets: QuotaSets,
    can_become_empty: bool,
) -> tuple[IndicatorMatrix, RaggedArray]:
    """Return a subset-by-candidate indicator matrix, and the quotas of each subset."""
    subsets = list(
        islice(
            generate_subsets(quota_sets, can_become_empty), int(max_size) // ENUMERATION_COST + 1
        )
    )
    _check_size(ENUMERATION_COST * len(subsets), max_size)
    in_subset = np.zeros((len(subsets), len(quota_sets)), np.float32)
    for index, subset in enumerate(subsets):
        in_subset[index, subset] = 1
    quotas = np.array(sorted(frozenset[int]().union(*quota_sets)), np.int32)
    contributes = np.array(
        [[quota in quota_set for quota in quotas] for quota_set in quota_sets], np.float32
    )
    return in_subset, _list_nonzero_labels(in_subset @ contributes, quotas)


def _check_size(size: float, max_size: float) -> None:
    if size > max_size:
        raise ProgramSizeError


def _list_nonzero_labels(matrix: IndicatorMatrix, labels: Int32Array) -> RaggedArray:
    """Return, for each row, the labels of its nonzero columns."""
    return RaggedArray(
        compute_offsets(np.count_nonzero(matrix, axis=1)), labels[np.nonzero(matrix)[1]]
    )


def _concatenate_lists(parts: Sequence[RaggedArray]) -> RaggedArray:
    lengths = np.concatenate([np.diff(part.offsets) for part in parts])
    return RaggedArray(compute_offsets(lengths), np.concatenate([part.values for part in parts]))
