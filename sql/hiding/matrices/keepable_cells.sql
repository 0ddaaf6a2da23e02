-- Select the cells that the product keeps. With `has_distortion`, add those of any victim whose
-- column has no positive entry.
-- Inputs: product_cells(basket, normalized_item, product), matrix_entries(victim, entry),
--   has_distortion
-- Output: basket, normalized_item; one row per keepable cell
select cells.basket, cells.normalized_item
from $product_cells as cells
left join (
    select distinct victim from $matrix_entries as entries where entry > 0
) as with_positive_entry on with_positive_entry.victim = cells.normalized_item
where cells.product >= 1 or ($has_distortion and with_positive_entry.victim is null)
