-- Choose every item of the secret as a victim.
-- Inputs: selected_baskets(pattern, basket), distinct_items(pattern, normalized_item)
-- Output: basket, normalized_item; one row per secret, selected basket and item
select selected.basket, secret_items.normalized_item
from $selected_baskets as selected
join $distinct_items as secret_items on secret_items.pattern = selected.pattern
