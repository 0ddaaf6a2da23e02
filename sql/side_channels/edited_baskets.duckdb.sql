-- Sample the baskets that lost lines and are still released.
-- Inputs: original_values(basket, size), remaining_values(basket, size), max_baskets
-- Output: basket; one row per sampled basket
select basket
from (select basket, sum(size) as line_count from $original_values group by basket) as original
join (select basket, sum(size) as line_count from $remaining_values group by basket) as released using (basket)
where original.line_count <> released.line_count
order by hash(basket::varchar) asc, basket asc
limit $max_baskets
