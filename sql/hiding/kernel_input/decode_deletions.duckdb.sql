-- Decode a kernel's deletions into victims.
-- Inputs: deletions(basket_index, code), basket_indices(basket, basket_index),
--   canonical_codes(normalized_item, code)
-- Output: basket, normalized_item; one row per victim
select basket, normalized_item from $deletions join $basket_indices using (basket_index)
join $canonical_codes using (code)
