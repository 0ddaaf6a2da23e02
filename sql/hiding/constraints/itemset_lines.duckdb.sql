-- Convert mined itemsets to baskets, so that secrets can be matched in them.
-- Inputs: itemsets(itemset_index, itemset), items(item, code)
-- Output: basket, item; one row per itemset and item
select itemset_index as basket, item from (select itemset_index, unnest(itemset) as code from $itemsets)
join $items using (code)
