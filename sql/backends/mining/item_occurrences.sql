-- List the baskets that contain each frequent item. Its parent, 0, is the empty itemset.
-- Inputs: lines(basket, item), frequent_items(item, code)
-- Output: basket, parent, itemset, code; one row per basket and frequent item in it
select distinct lines.basket, 0 as parent, items.code as itemset, items.code
from $lines as lines
join $frequent_items as items on items.item = lines.item
