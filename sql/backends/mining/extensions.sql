-- Extend each itemset by one item: the last item of a sibling that occurs in the same basket.
-- Siblings have the same parent, which is the itemset without its last item.
-- Inputs: itemset_occurrences(basket, parent, itemset, code)
-- Output: basket, parent, code; one row per basket and extension in it
select prefix.basket, prefix.itemset as parent, sibling.code
from $itemset_occurrences as prefix
join $itemset_occurrences as sibling
    on sibling.basket = prefix.basket and sibling.parent = prefix.parent and sibling.code > prefix.code
