-- Sum the absolute changes of the item counts, as a fraction of the original total.
-- Inputs: original_item_counts(itemset, count), released_item_counts(itemset, count)
-- Output: dissimilarity; one row
select
    cast(coalesce(sum(abs(coalesce(original.count, 0) - coalesce(released.count, 0))), 0) as double)
    / greatest(coalesce(sum(original.count), 0), 1) as dissimilarity
from $original_item_counts as original
full join $released_item_counts as released on released.itemset = original.itemset
