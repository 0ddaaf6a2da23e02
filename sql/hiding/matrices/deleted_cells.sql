-- Select the victims of a matrix: the cells that a -1 entry affects, except those that are kept.
-- Inputs: product_cells(basket, normalized_item), kept_cells(basket, normalized_item)
-- Output: basket, normalized_item; one row per victim
select cells.basket, cells.normalized_item
from $product_cells as cells
where not exists (
    select 1 from $kept_cells as kept
    where kept.basket = cells.basket and kept.normalized_item = cells.normalized_item
)
