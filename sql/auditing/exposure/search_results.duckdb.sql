-- Mine the itemsets of all searches in one kernel call.
-- Inputs: mine_searches, searched_baskets(codes, searches),
--   searches(search, length, min_count, max_itemsets)
-- Output: number, search, itemset, count, lift; one row per search and itemset
select unnest($mine_searches(
    list({'codes': codes, 'searches': searches}),
    (select list({'search': search, 'length': length, 'min_count': min_count, 'max_itemsets': max_itemsets}) from $searches)
), max_depth := 2)
from $searched_baskets
