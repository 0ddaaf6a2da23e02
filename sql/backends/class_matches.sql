-- List the texts by which a class of items matches a pattern's normalized item.
-- Texts in the data have priority 0, and rank before the pattern's own text.
-- Inputs: item_classes(item, representative, pattern_item, normalized_item),
--   lookup_items(item, normalized_item)
-- Output: representative, item, normalized_item, priority; one row per match
select classes.representative, classes.item, classes.normalized_item, 0 as priority
from $item_classes as classes
join $lookup_items as patterns on patterns.normalized_item = classes.normalized_item
union all
select classes.representative, patterns.item, patterns.normalized_item, 1 as priority
from $item_classes as classes
join $lookup_items as patterns on patterns.item = classes.pattern_item
