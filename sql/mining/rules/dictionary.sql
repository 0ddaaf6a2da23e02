-- Map each item of the data that the rules name to its code in the rules' vocabulary.
-- Inputs: item_variants(item, normalized_item), normalized_items(position, normalized_item)
-- Output: item, code; one row per match
select item_variants.item, normalized_items.position as code
from $item_variants as item_variants
join $normalized_items as normalized_items
    on normalized_items.normalized_item = item_variants.normalized_item
