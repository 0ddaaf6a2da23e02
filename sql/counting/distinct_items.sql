-- List the normalized items of each distinct pattern.
-- Inputs: normalized_items(position, normalized_item), pattern_ids(position, pattern)
-- Output: pattern, normalized_item; one row per pattern and item
select distinct ids.pattern, normalized_items.normalized_item
from $normalized_items as normalized_items
join $pattern_ids as ids on ids.position = normalized_items.position
