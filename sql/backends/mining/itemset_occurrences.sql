-- List the baskets that contain each frequent itemset of a level.
-- Inputs: extensions(basket, parent, code), frequent_extensions(itemset, parent, code)
-- Output: basket, parent, itemset, code; one row per basket and frequent itemset in it
select extensions.basket, frequent.parent, frequent.itemset, frequent.code
from $extensions as extensions
join $frequent_extensions as frequent
    on frequent.parent = extensions.parent and frequent.code = extensions.code
