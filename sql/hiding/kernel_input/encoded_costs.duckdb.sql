-- Encode the costs from the `cost` column, and give each protected cell an infinite cost.
-- Inputs: costs(basket, code, cost), protected_cells(basket, code),
--   basket_indices(basket, basket_index), canonical_codes(code, canonical_code)
-- Output: basket_index, code, cost; one row per cell with a cost
select basket_index, canonical_code as code, sum(cost) as cost
from (select basket, code, cost from $costs union all select basket, code, 'infinity'::double from $protected_cells)
join $basket_indices using (basket)
join $canonical_codes using (code)
group by all
