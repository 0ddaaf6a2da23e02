-- Count the baskets that contain each normalized item of a secret, in any variant.
-- Inputs: matching_lines(basket, code), item_variants(normalized_item, code)
-- Output: normalized_item, count; one row per normalized item of a secret that occurs
select variants.normalized_item, count(distinct matching.basket) as count
from $matching_lines as matching
join $item_variants as variants on variants.code = matching.code
group by variants.normalized_item
