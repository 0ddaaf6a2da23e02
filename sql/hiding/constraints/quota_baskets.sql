-- Select the unpublished baskets that count toward each quota.
-- Inputs: group_supporting_baskets(pattern, slice, basket), quotas(quota_id, pattern, slice),
--   published_baskets(basket)
-- Output: quota_id, pattern, basket; one row per quota and editable supporting basket
select quotas.quota_id, quotas.pattern, supporting.basket
from $group_supporting_baskets as supporting
join $quotas as quotas on quotas.pattern = supporting.pattern and quotas.slice = supporting.slice
where not exists (select 1 from $published_baskets as published where published.basket = supporting.basket)
