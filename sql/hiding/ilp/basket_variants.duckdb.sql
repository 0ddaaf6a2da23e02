-- List the variants of each secret item that has several, with the sensitive baskets that contain
-- them. `basket_index` is null if no sensitive basket contains the variant.
-- Inputs: canonical_codes(code, canonical_code), sensitive_lines(basket, code),
--   basket_indices(basket, basket_index)
-- Output: basket_index, code, canonical_code; one row per variant and basket
select basket_index, code, canonical_code
from $canonical_codes
left join (select basket_index, code from $sensitive_lines join $basket_indices using (basket)) using (code)
where canonical_code in (select canonical_code from $canonical_codes where canonical_code <> code)
