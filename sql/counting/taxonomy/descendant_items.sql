-- Find the items of the data that equal or descend from an item of a pattern.
-- Inputs: pattern_items(item), names(item, name, is_own), normalized_item_sql
-- Output: item, normalized_item; one row per such item
select distinct names.item, $normalized_item_sql as normalized_item
from $pattern_items as pattern_items
join $names as names on names.name = pattern_items.item
join $names as own on own.item = names.item and own.is_own
