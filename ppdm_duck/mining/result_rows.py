"""Convert itemsets of the requested kind to result rows, regardless of where they were mined."""

from collections.abc import Callable

import numpy as np
import polars as pl

from ppdm_duck.kernels.list_columns import ItemDecoder
from ppdm_duck.kernels.mining import Itemsets
from ppdm_duck.kernels.mining.constrained_rules import RuleConstraints, generate_constrained_rules
from ppdm_duck.kernels.mining.filtering import contains_marked, filter_itemsets
from ppdm_duck.kernels.mining.hash_table import ItemsetHashTable
from ppdm_duck.kernels.mining.support_counter import SupportCounter
from ppdm_duck.kernels.ragged import Int64Array
from ppdm_duck.mining.frames import build_itemset_frame, build_rule_frame, round_up_confidence
from ppdm_duck.mining.item_constraints import ItemConstraints
from ppdm_duck.mining.queries import GROUP_COLUMN, ItemsetQuery, RuleQuery

# Returns a counter for every subset of the given itemsets.
CounterFactory = Callable[[Itemsets], ItemsetHashTable | SupportCounter]


def build_result_rows(
    itemsets: Itemsets,
    item_constraints: ItemConstraints,
    query: ItemsetQuery,
    length_range: tuple[int, int],
    create_counter: CounterFactory,
    limit: int,
) -> pl.DataFrame:
    """Return the itemsets or rules in `length_range` that satisfy `query`, each with its group."""
    lengths = np.diff(itemsets.items.offsets)
    is_kept = (
        item_constraints.has_required_items(itemsets.items, query)
        & (length_range[0] <= lengths)
        & (lengths <= length_range[1])
    )
    if not item_constraints.is_usable.all():
        is_kept &= ~contains_marked(itemsets.items, ~item_constraints.is_usable)
    if query.kind == "generators":  # the empty itemset is in every basket
        is_kept &= itemsets.counts < item_constraints.basket_counts[_get_first_codes(itemsets)]
    itemsets = filter_itemsets(itemsets, is_kept)
    first_codes = _get_first_codes(itemsets)
    if isinstance(query, RuleQuery):
        rule_constraints, decoder = (
            _build_rule_constraints(query, item_constraints),
            ItemDecoder(item_constraints.items),
        )
        rules, itemset_indices = generate_constrained_rules(
            itemsets, create_counter(itemsets), rule_constraints, decoder.labels, limit
        )
        first_codes = first_codes[itemset_indices]
        rows = build_rule_frame(rules, decoder, item_constraints.basket_counts[first_codes])
    else:
        decoder = ItemDecoder(item_constraints.items, needs_codes=True)
        rows = build_itemset_frame(itemsets, decoder, item_constraints.basket_counts[first_codes])
    return rows.hstack([pl.Series(GROUP_COLUMN, item_constraints.groups[first_codes])])


def _get_first_codes(itemsets: Itemsets) -> Int64Array:
    return itemsets.items.values[itemsets.items.offsets[:-1]].astype(np.int64)


def _build_rule_constraints(query: RuleQuery, item_constraints: ItemConstraints) -> RuleConstraints:
    confidence = round_up_confidence(
        query.min_confidence, int(item_constraints.basket_counts.max(initial=1))
    )
    return RuleConstraints(
        confidence.numerator,
        confidence.denominator,
        float(query.min_lift or 0),
        query.get_side_length_range("antecedent"),
        query.get_side_length_range("consequent"),
        query.prune == "redundant",
        item_constraints.may_be_antecedent,
        item_constraints.may_be_consequent,
        item_constraints.basket_counts,
    )
