-- Return a level's itemsets as lists, with their support.
-- Inputs: level_itemsets(count, *), basket_count(baskets), item_list
-- Output: itemset, count, support; one row per frequent itemset of the level
select $item_list as itemset, itemsets.count, cast(itemsets.count as double) / total.baskets as support
from $level_itemsets as itemsets
cross join $basket_count as total
