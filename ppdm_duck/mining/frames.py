"""Convert the output of the mining kernels to result frames."""

from fractions import Fraction

import polars as pl

from ppdm_duck.kernels.list_columns import ItemDecoder
from ppdm_duck.kernels.mining import Itemsets, Rules
from ppdm_duck.kernels.ragged import Int64Array
from ppdm_duck.mining.measures import COUNT_COLUMNS, compute_ratios
from ppdm_duck.validation import Proportion, to_fraction


def build_itemset_frame(
    itemsets: Itemsets, decoder: ItemDecoder, basket_count: int | Int64Array
) -> pl.DataFrame:
    """Return a frame of `itemsets`, whose values are the labels of `decoder`.

    `basket_count` is one number, or an array with one per itemset.
    """
    return pl.DataFrame(
        {
            "itemset": decoder.decode_lists(itemsets.items),
            "count": itemsets.counts,
            "support": itemsets.counts / basket_count,
        }
    )


def build_rule_frame(
    rules: Rules, decoder: ItemDecoder, basket_count: int | Int64Array
) -> pl.DataFrame:
    """Return a frame of `rules`, like `build_itemset_frame`. Ratios derive from integer counts."""
    counts = rules.counts, rules.antecedent_counts, rules.consequent_counts
    return pl.DataFrame(
        {
            "antecedent": decoder.decode_lists(rules.antecedents),
            "consequent": decoder.decode_lists(rules.consequents),
            **dict(zip(COUNT_COLUMNS, counts, strict=True)),
            **compute_ratios(*counts, basket_count),
        }
    )


def round_up_confidence(min_confidence: Proportion, basket_count: int) -> Fraction:
    """Round `min_confidence` up to the next fraction with a denominator of at most `basket_count`.

    Comparing counts with it gives the same result, and its terms are too small to overflow.
    """
    fraction, max_denominator = to_fraction(min_confidence), max(basket_count, 1)
    nearest = fraction.limit_denominator(max_denominator)
    if nearest >= fraction:
        return nearest
    # Neighbors a/b and c/d in a Farey sequence have bc - ad = 1, with d as large as it may be.
    a, b = nearest.numerator, nearest.denominator
    d = max_denominator - (max_denominator + pow(a, -1, b)) % b
    return Fraction((1 + a * d) // b, d)
