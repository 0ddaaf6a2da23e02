-- Expand each victim to all its variants, which are deleted together.
-- Inputs: victims(basket, normalized_item), item_variants(normalized_item, item, code)
-- Output: basket, item, code; one row per victim and variant
select distinct victims.basket, variants.item, variants.code
from $victims as victims
join $item_variants as variants on variants.normalized_item = victims.normalized_item
