-- Recompute `can_become_empty` under a taxonomy. One victim can delete several items, so any
-- sensitive basket may become empty unless it has an item that no secret covers.
-- Inputs: names(item, name), pattern_items(item), lines(basket, item),
--   sensitive_baskets(basket, tie_breaker)
-- Output: basket, tie_breaker, can_become_empty; one row per sensitive basket
with covered as (
    select distinct ancestors.item
    from $names as ancestors
    join $pattern_items as pattern_items on pattern_items.item = ancestors.name
)
select sensitive.basket, sensitive.tie_breaker, count(lines.item) = count(covered.item) as can_become_empty
from $lines as lines
join $sensitive_baskets as sensitive on sensitive.basket = lines.basket
left join covered on covered.item = lines.item
group by sensitive.basket, sensitive.tie_breaker
