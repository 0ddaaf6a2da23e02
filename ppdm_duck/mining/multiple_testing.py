"""Add measures to mined rules, and correct their p-values for multiple testing.

The family of tests is every rule that can be formed from the frequent items, whether or not the
rule is frequent. Long rules far outnumber short ones and would dominate the correction, so each
length is a layer with its own fraction of the error rate: a half, a quarter, and the remainder for
the last.
"""

import sys
from functools import cache, partial
from math import comb

import numpy as np
import polars as pl

from ppdm_duck.kernels.ragged import Int64Array
from ppdm_duck.mining.item_constraints import ItemConstraints
from ppdm_duck.mining.measures import COUNT_COLUMNS, add_measures
from ppdm_duck.mining.queries import GROUP_COLUMN, RuleQuery


def add_query_measures(
    rules: pl.DataFrame,
    frequent_items: ItemConstraints,
    basket_counts: Int64Array,
    query: RuleQuery,
) -> pl.DataFrame:
    """Return `rules` with the measures of `query`. Each group is measured separately."""
    rule_basket_counts = pl.Series(basket_counts[rules[GROUP_COLUMN].to_numpy()])
    rules = add_measures(rules, rule_basket_counts, query.measures)
    if "p_value" not in rules.columns or rules.is_empty():
        return rules
    if query.correction == "none":
        return rules.with_columns(p_adjusted="p_value")
    return rules.with_columns(
        p_adjusted=_adjust_layered_p_values(rules, frequent_items, basket_counts, query)
    )


def _adjust_layered_p_values(
    rules: pl.DataFrame,
    frequent_items: ItemConstraints,
    basket_counts: Int64Array,
    query: RuleQuery,
) -> pl.Series:
    may_be_antecedent, may_be_consequent = (
        frequent_items.may_be_antecedent,
        frequent_items.may_be_consequent,
    )
    item_counts_by_side = [
        np.bincount(frequent_items.groups[is_allowed], minlength=len(basket_counts)).tolist()
        for is_allowed in (
            may_be_antecedent & ~may_be_consequent,
            may_be_consequent & ~may_be_antecedent,
            may_be_antecedent & may_be_consequent,
        )
    ]
    length = pl.sum_horizontal(pl.col(side).list.len() for side in query.itemset_columns)
    layers = rules.with_row_index().group_by(GROUP_COLUMN, length).agg("index")
    count_tests, counts = cache(partial(_count_weighted_tests, query)), rules.select(COUNT_COLUMNS)
    p_values, adjusted = rules["p_value"].to_numpy(), np.empty(rules.height)
    for layer_index, (group, rule_length) in enumerate(layers.drop("index").rows()):
        row_indices = layers["index"][layer_index].to_numpy()
        test_count = count_tests(
            rule_length, *(item_counts[group] for item_counts in item_counts_by_side)
        )
        if query.correction == "bonferroni":  # independent of the layer's other p-values
            adjusted[row_indices] = np.minimum(
                p_values[row_indices] * float(min(test_count, sys.float_info.max)), 1
            )
        else:
            layer = add_measures(
                counts[row_indices], basket_counts[group], "fisher", query.correction, test_count
            )
            adjusted[row_indices] = layer["p_adjusted"].to_numpy()
    return pl.Series(adjusted)


def _count_weighted_tests(
    query: RuleQuery,
    length: int,
    antecedent_only_count: int,
    consequent_only_count: int,
    either_side_count: int,
) -> int:
    """Return the number of possible rules of `length`, divided by their error rate fraction.

    The other arguments count the items that are allowed only in the antecedent, only in the
    consequent, and in either.
    """
    (min_len, max_len), antecedent_range, consequent_range = (
        query.length_range,
        *map(query.get_side_length_range, query.itemset_columns),
    )
    rule_count = sum(
        comb(either_side_count, shared_count)
        * comb(consequent_only_count, consequent_len - shared_count)
        * comb(antecedent_only_count + either_side_count - shared_count, length - consequent_len)
        for consequent_len in range(
            max(consequent_range[0], length - antecedent_range[1]),
            min(consequent_range[1], length - antecedent_range[0]) + 1,
        )
        for shared_count in range(min(consequent_len, either_side_count) + 1)
    )
    return rule_count << (length - min_len + (length < max_len))
