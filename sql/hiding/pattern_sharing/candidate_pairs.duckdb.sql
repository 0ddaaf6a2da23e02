-- List the pairs that could block each minimal secret of three or more items. A pair's `cost` is
-- the number of non-sensitive patterns that contain it.
-- Inputs: inner_pairs(position, secret, itemset), pair_ids(position, key, pattern),
--   pair_supporting_baskets(pattern, basket), supporting_baskets(basket), minimal_secrets(pattern),
--   seed
-- Output: secret, pair, itemset, cost, tie_breaker; one row per secret and pair
with costs as (
    select pattern, count(*) as cost from $pair_supporting_baskets anti
    join $supporting_baskets using (basket) group by pattern
)
select secret, key as pair, itemset, coalesce(cost, 0) as cost, md5($seed || '/' || key) as tie_breaker
from $inner_pairs
join $pair_ids using (position)
left join costs using (pattern)
where secret in (select pattern from $minimal_secrets)
