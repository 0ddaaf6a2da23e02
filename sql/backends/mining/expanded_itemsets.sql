-- Expand a level's itemsets to the columns code_N and item_N for the item at each index N.
-- Inputs: frequent_extensions(itemset, parent, code, count), parent_itemsets(itemset, *),
--   frequent_items(code, *), select_list
-- Output: itemset, count, *; one row per frequent itemset of the level
select frequent.itemset, frequent.count, $select_list
from $frequent_extensions as frequent
join $parent_itemsets as parents on parents.itemset = frequent.parent
join $frequent_items as items on items.code = frequent.code
