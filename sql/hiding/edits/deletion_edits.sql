-- List the deletions: the variants of each victim that its basket contains.
-- Inputs: victim_variants(basket, item, code), matching_lines(basket, code)
-- Output: basket, item, action; one row per edit
select basket, item, 'delete' as action
from $victim_variants as variants
where exists (
    select 1 from $matching_lines as matching
    where matching.basket = variants.basket and matching.code = variants.code
)
