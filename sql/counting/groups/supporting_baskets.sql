-- List the baskets that contain each pattern, in the whole table and again in each of their groups.
-- Inputs: supporting_baskets(pattern, basket), memberships(basket, slice)
-- Output: pattern, slice, basket; one row per pattern, group and basket
select pattern, '' as slice, basket from $supporting_baskets as supporting_baskets
union all
select distinct supporting_baskets.pattern, memberships.slice, supporting_baskets.basket
from $supporting_baskets as supporting_baskets
join $memberships as memberships on memberships.basket = supporting_baskets.basket
