-- Mine the frequent itemsets as codes, or only the shortest, each with the ancestors of its items.
-- Inputs: packed_baskets(chunk), threshold(threshold), ancestor_codes(ancestors), mine
-- Output: itemset_index, itemset, count; one row per itemset
select unnest(
    $mine(list(chunk), (select threshold from $threshold), (select * from $ancestor_codes)),
    max_depth := 2
)
from $packed_baskets
