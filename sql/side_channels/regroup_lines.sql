-- Move the lines of the secrets' items to their groups, with the group id as basket. An extra line
-- with a null item makes every group countable.
-- Inputs: lines(basket, item), pattern_items(item), assignments(basket, group_id),
--   regrouped_memberships(basket)
-- Output: basket, item; one row per group and item, and one more per group
select distinct assignments.group_id as basket, lines.item
from $lines as lines
join (select distinct item from $pattern_items as pattern_items) as secret_items
    on secret_items.item = lines.item
join $assignments as assignments on assignments.basket = lines.basket
union all
select basket, null from $regrouped_memberships as regrouped
