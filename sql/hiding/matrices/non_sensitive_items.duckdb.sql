-- List the items of the non-sensitive frequent itemsets: both items of a pair, and of a longer
-- itemset only those that occur in a secret.
-- Inputs: itemsets(itemset_index, itemset), item_variants(normalized_item, code),
--   distinct_items(pattern, normalized_item)
-- Output: itemset_index, length, normalized_item; one row per itemset and item
with lines as (
    select itemset_index, len(itemset) as length, unnest(itemset) as code from $itemsets where len(itemset) > 1
),
itemset_items as materialized (
    select distinct itemset_index, length, normalized_item
    from lines
    join $item_variants using (code)
    where length = 2 or normalized_item in (select normalized_item from $distinct_items)
),
sensitive_itemsets as (
    select itemset_index
    from itemset_items
    join (select *, count(*) over (partition by pattern) as size from $distinct_items) using (normalized_item)
    group by itemset_index, pattern, size
    having count(*) = size
)
from itemset_items where itemset_index not in (from sensitive_itemsets)
