-- Report deletions of protected cells.
-- Inputs: victim_variants(basket, code), protected_cells(basket, code)
-- Output: message; one row per such deletion
select 'The method deleted a protected item, so nothing was released.' as message
from $victim_variants as edits
join $protected_cells as protected on protected.basket = edits.basket and protected.code = edits.code
