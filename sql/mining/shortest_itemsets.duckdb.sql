-- Mine the frequent itemsets as codes, or only the shortest if there are too many.
-- Inputs: packed_baskets(chunk), threshold(threshold), mine
-- Output: itemset_index, itemset, count; one row per itemset
select unnest($mine(list(chunk), (select threshold from $threshold)), max_depth := 2)
from $packed_baskets
