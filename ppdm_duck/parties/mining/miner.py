"""Level-wise mining on secret-shared counts, which opens only the results of threshold tests."""

from collections.abc import Callable, Iterator

import numpy as np
import polars as pl

from ppdm_duck.errors import TooLargeError
from ppdm_duck.kernels.list_columns import ItemDecoder
from ppdm_duck.kernels.ragged import Int32Array, RaggedArray
from ppdm_duck.mining.frames import round_up_confidence
from ppdm_duck.mining.frequent_itemsets import FrequentItemsets, answer_query
from ppdm_duck.mining.levelwise import (
    MAX_CANDIDATES,
    CandidateResult,
    Level,
    convert_to_lists,
    find_rows,
    mine_levels,
)
from ppdm_duck.mining.queries import RuleQuery
from ppdm_duck.parties.mining.task import MiningTask, PatternTables, create_low_threshold_error
from ppdm_duck.parties.mpc.circuits import COMPARISON_BYTES_PER_BIT, is_at_least
from ppdm_duck.parties.mpc.party import Party
from ppdm_duck.parties.mpc.secret_sharing import BoolArray, RingArray, to_ring
from ppdm_duck.parties.task import MIN_ROW_COUNT
from ppdm_duck.validation import Proportion

COUNT_BITS = 31  # pooled counts are below 2**COUNT_BITS
_BATCH_SIZE = 1 << 19  # candidates or rules tested at once, which bounds memory


class SecureMiner:
    """One site's miner. The shared `basket_count` is opened only with `reveal="supports"`."""

    def __init__(self, party: Party, task: MiningTask, basket_count: RingArray) -> None:
        self._party, self._task, self._basket_count = party, task, basket_count
        if task.min_support is not None:
            is_too_low = self.is_frequent(party.share_constant(to_ring(MIN_ROW_COUNT - 1)))
            if party.open(is_too_low, "whether the threshold is under the floor").any():
                raise create_low_threshold_error("min_support", task.min_support)

    def is_frequent(self, counts: RingArray) -> BoolArray:
        """Return shares of whether each shared count reaches the threshold."""
        party, task = self._party, self._task
        if task.min_support is not None:
            return _is_ratio_at_least(party, counts, self._basket_count, task.min_support)
        min_count = to_ring(min(task.min_count or MIN_ROW_COUNT, 2**COUNT_BITS))
        return is_at_least(party, counts, party.share_constant(min_count), COUNT_BITS + 1)

    def mine_patterns(
        self, items: pl.Series, count_supports: Callable[[Int32Array], RingArray]
    ) -> PatternTables:
        """Mine the sorted `items`. `count_supports` returns shares of candidates' pooled counts."""

        def test_candidates(candidates: Int32Array) -> CandidateResult:
            description = f"whether each candidate of length {candidates.shape[1]} is frequent"
            is_frequent, frequent_counts = [], []
            for start in range(0, len(candidates), _BATCH_SIZE):
                counts = count_supports(candidates[start : start + _BATCH_SIZE])
                is_frequent.append(self._party.open(self.is_frequent(counts), description))
                frequent_counts.append(counts[is_frequent[-1]])
            return CandidateResult(np.concatenate(is_frequent), np.concatenate(frequent_counts))

        levels = list(mine_levels(len(items), test_candidates, self._task.max_len))
        if self._task.reveals_supports:
            return self._build_tables_with_counts(levels, items)
        return self._build_tables_without_counts(levels, items)

    def _build_tables_with_counts(self, levels: list[Level], items: pl.Series) -> PatternTables:
        party, rule_query = self._party, self._task.rule_query
        [basket_count] = party.open(self._basket_count, "the pooled number of baskets").tolist()
        opened_levels = [
            Level(itemsets, party.open(counts, "counts of frequent itemsets").view(np.int64))
            for itemsets, counts in levels
            if counts is not None
        ]
        frequent = FrequentItemsets.from_levels(opened_levels, items, basket_count)
        return PatternTables(
            answer_query(frequent, self._task.itemset_query),
            None if rule_query is None else answer_query(frequent, rule_query),
        )

    def _build_tables_without_counts(self, levels: list[Level], items: pl.Series) -> PatternTables:
        decoder, rule_query = ItemDecoder(items), self._task.rule_query

        def decode_itemsets(batches: list[Int32Array]) -> pl.Series:
            offsets, codes = convert_to_lists([Level(batch, None) for batch in batches])
            return decoder.decode_lists(RaggedArray(offsets, decoder.labels[codes]))

        requested_itemsets = [level.itemsets for level in levels[self._task.min_len - 1 :]]
        itemsets = pl.DataFrame({"itemset": decode_itemsets(requested_itemsets)})
        if rule_query is None:
            return PatternTables(itemsets, None)
        sides = map(decode_itemsets, _find_confident_rules(self._party, levels, rule_query))
        rules = pl.DataFrame(dict(zip(rule_query.itemset_columns, sides, strict=True)))
        return PatternTables(itemsets, rules)


def estimate_bytes_per_test(min_support: Proportion | None) -> float:
    """Estimate the traffic of one test against `min_support`, or against `min_count` if None."""
    return COMPARISON_BYTES_PER_BIT * _get_comparison_width(min_support or 1)


def _find_confident_rules(
    party: Party, levels: list[Level], query: RuleQuery
) -> tuple[list[Int32Array], list[Int32Array]]:
    """Return matching batches of antecedents and consequents. `levels` has shared counts."""
    antecedent_batches: list[Int32Array] = []
    consequent_batches: list[Int32Array] = []
    rule_count = 0
    for length in range(max(query.min_len, 2), len(levels) + 1):
        for antecedents, consequents in _iter_rules_of_length(party, levels, length, query):
            antecedent_batches.append(antecedents)
            consequent_batches.append(consequents)
            if (rule_count := rule_count + len(antecedents)) > MAX_CANDIDATES:
                raise TooLargeError(
                    f"The number of rules exceeds the limit of {MAX_CANDIDATES:,}. Raise "
                    "min_support, min_count or min_confidence, or set max_len or "
                    "max_consequent_len."
                )
    return antecedent_batches, consequent_batches


def _iter_rules_of_length(
    party: Party, levels: list[Level], length: int, query: RuleQuery
) -> Iterator[tuple[Int32Array, Int32Array]]:
    """Yield batches of (antecedents, consequents) of the confident rules with `length` items.

    A row of `rules` is an itemset's index, then the consequent's positions within that itemset.
    Confidence cannot rise as the consequent grows, so only confident rules are extended.
    """
    itemsets, counts = levels[length - 1]
    rules = np.argwhere(np.ones(itemsets.shape))
    for consequent_len in range(1, min(query.max_consequent_len or length, length - 1) + 1):
        if consequent_len > 1:
            parents, next_positions = np.nonzero(rules[:, -1:] < np.arange(length))
            rules = np.column_stack([rules[parents], next_positions])
        subsets, subset_counts = levels[length - consequent_len - 1]
        assert counts is not None
        assert subset_counts is not None
        confident_rules = []
        for batch in np.split(rules, range(_BATCH_SIZE, len(rules), _BATCH_SIZE)):
            rule_items = itemsets[batch[:, 0]]
            is_consequent = np.zeros(rule_items.shape, np.bool_)
            np.put_along_axis(is_consequent, batch[:, 1:], True, axis=1)
            antecedents = rule_items[~is_consequent].reshape(-1, length - consequent_len)
            consequents = rule_items[is_consequent].reshape(-1, consequent_len)
            antecedent_counts = subset_counts[find_rows(antecedents, subsets)]
            is_confident = party.open(
                _is_ratio_at_least(
                    party, counts[batch[:, 0]], antecedent_counts, query.min_confidence
                ),
                f"whether each rule of length {length} is confident",
            )
            confident_rules.append(batch[is_confident])
            yield antecedents[is_confident], consequents[is_confident]
        if not len(rules := np.concatenate(confident_rules)):
            return


def _is_ratio_at_least(
    party: Party, counts: RingArray, totals: RingArray, threshold: Proportion
) -> BoolArray:
    """Test `counts / totals >= threshold` exactly, on shares. Used for support and confidence."""
    numerator, denominator = _to_integer_ratio(threshold)
    bit_width = _get_comparison_width(threshold)
    return is_at_least(party, counts * denominator, totals * numerator, bit_width)


def _to_integer_ratio(threshold: Proportion) -> tuple[int, int]:
    return round_up_confidence(threshold, 2**COUNT_BITS - 1).as_integer_ratio()


def _get_comparison_width(threshold: Proportion) -> int:
    """Return the bit width of a count times the denominator of `threshold`, with a sign bit."""
    return COUNT_BITS + _to_integer_ratio(threshold)[1].bit_length() + 1
