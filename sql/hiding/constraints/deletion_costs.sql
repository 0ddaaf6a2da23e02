-- Compute the cost of deleting each item of a secret from each sensitive basket. A null value has
-- cost 0. A negative value, such as a refund, costs its absolute value, as deleting it also
-- changes the total.
-- Inputs: cells(basket, item, *), pattern_items(item, code), sensitive_baskets(basket),
--   cost_expression
-- Output: basket, item, code, cost; one row per basket and item
select
    cells.basket,
    pattern_items.item,
    pattern_items.code,
    coalesce(sum(abs(cast($cost_expression as double))), 0) as cost
from $cells as cells
join (select distinct item, code from $pattern_items as pattern_items) as pattern_items
    on pattern_items.item = cells.item
where exists (select 1 from $sensitive_baskets as sensitive where sensitive.basket = cells.basket)
group by cells.basket, pattern_items.item, pattern_items.code
