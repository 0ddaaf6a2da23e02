-- Count the keepable cells of each quota's victim, and how many may stay if the quota is to be
-- satisfied.
-- Inputs: quota_baskets(quota_id, pattern, basket), quotas(quota_id, required_reduction),
--   marked_pairs(pattern, victim), keepable_cells(basket, normalized_item)
-- Output: normalized_item, keepable_count, max_kept; one row per quota that needs edits
select
    marked.victim as normalized_item,
    count(keepable.basket) as keepable_count,
    count(*) - quotas.required_reduction as max_kept
from $quota_baskets as editable
join $quotas as quotas on quotas.quota_id = editable.quota_id
join $marked_pairs as marked on marked.pattern = editable.pattern
left join $keepable_cells as keepable
    on keepable.basket = editable.basket and keepable.normalized_item = marked.victim
where quotas.required_reduction > 0
group by quotas.quota_id, quotas.required_reduction, marked.victim
