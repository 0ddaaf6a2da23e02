-- Sample the baskets that contain a secret, edited ones first, and flag the cells that are not deleted.
-- Inputs: cells(basket, item, *), sensitive_baskets(basket, tie_breaker), edits(basket, item),
--   max_basket_count
-- Output: *, remains; one row per cell of a sampled basket
with sampled_baskets as (
    select candidates.basket
    from $sensitive_baskets as candidates
    left join (select distinct basket from $edits as edits) as edited on edited.basket = candidates.basket
    order by case when edited.basket is null then 1 else 0 end asc, candidates.tie_breaker asc
    limit $max_basket_count
)
select cells.*, edits.basket is null as remains
from $cells as cells
join sampled_baskets on sampled_baskets.basket = cells.basket
left join $edits as edits on edits.basket = cells.basket and edits.item = cells.item
