-- Form a group of the longest quarter of the baskets, including ties.
-- Inputs: basket_codes(basket, codes), min_group_count
-- Output: basket, slice, scope, min_threshold; one row per basket in the group
select basket, format('baskets of {} or more items', min_length) as slice, '' as scope, $min_group_count as min_threshold
from $basket_codes, (select quantile_disc(len(codes), 0.75) as min_length from $basket_codes)
where len(codes) >= min_length
