-- Find the items of patterns that the table lacks.
-- Inputs: distinct_items(normalized_item), item_variants(normalized_item)
-- Output: normalized_item; one row per absent item
select distinct distinct_items.normalized_item
from $distinct_items as distinct_items
where not exists (
    select 1
    from $item_variants as item_variants
    where item_variants.normalized_item = distinct_items.normalized_item
)
