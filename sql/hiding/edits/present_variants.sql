-- Select the variants of each edited item that its basket contains.
-- Inputs: victim_variants(basket, item), lines(basket, item)
-- Output: basket, item; one row per basket and variant
select basket, item
from $victim_variants as variants
where exists (
    select 1 from $lines as lines where lines.basket = variants.basket and lines.item = variants.item
)
