-- Select the supporting baskets that no earlier release has published.
-- Inputs: group_supporting_baskets(pattern, slice, basket), published_baskets(basket)
-- Output: pattern, slice; one row per pattern, group and unpublished supporting basket
select supporting.pattern, supporting.slice
from $group_supporting_baskets as supporting
where not exists (select 1 from $published_baskets as published where published.basket = supporting.basket)
