-- Add its cost to each edit.
-- Inputs: edits(basket, item, *), costs(basket, item, cost)
-- Output: *, cost; one row per edit
select edits.*, coalesce(costs.cost, 0) as cost
from $edits as edits
left join $costs as costs on costs.basket = edits.basket and costs.item = edits.item
