-- Collect the canonical codes of each sensitive basket.
-- Inputs: sensitive_lines(basket, code), canonical_codes(code, canonical_code),
--   basket_indices(basket, basket_index)
-- Output: basket_index, codes; one row per sensitive basket
select basket_index, codes
from (
    select basket, list_sort(list(canonical_code), 'asc') as codes
    from $sensitive_lines join $canonical_codes using (code)
    group by basket
)
join $basket_indices using (basket)
