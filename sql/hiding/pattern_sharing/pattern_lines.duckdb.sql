-- Convert patterns to baskets, so that secrets can be matched in them. A rule has both sides'
-- items.
-- Inputs: patterns(position, itemset)
-- Output: basket, item; one row per pattern and item
select position as basket, unnest(itemset) as item from $patterns
