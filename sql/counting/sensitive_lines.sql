-- Encode the contents of the baskets that contain a secret.
-- Inputs: lines(basket, item), items(item, code), supporting_baskets(basket)
-- Output: basket, code; one row per distinct item of such a basket
select distinct lines.basket, items.code
from $lines as lines
join $items as items on items.item = lines.item
where exists (
    select 1
    from $supporting_baskets as supporting_baskets
    where supporting_baskets.basket = lines.basket
)
