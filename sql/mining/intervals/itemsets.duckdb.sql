-- Compute the bounds of each itemset's count and support. `count` assumes every unknown is true.
-- Inputs: itemsets(count, support, uncertain_count, *),
--   basket_count(slice, baskets, scope_baskets, min_threshold)
-- Output: *, count_low, count_high, support_low, support_high; one row per itemset
select
    * exclude (count, support, uncertain_count, baskets, slice, scope_baskets, min_threshold),
    count - uncertain_count as count_low,
    count as count_high,
    (count - uncertain_count) / greatest(baskets, 1) as support_low,
    support as support_high
from $itemsets, $basket_count
