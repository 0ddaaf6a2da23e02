-- Select the cells of a deterministic sample of baskets. Baskets with several lines are the most
-- informative, so they are selected first.
-- Inputs: cells(basket, is_list, items, *), max_baskets
-- Output: *; one row per cell of a sampled basket
with sampled as (
    select basket
    from $cells
    group by basket
    order by sum(case when is_list then len(items) else 1 end) > 1 desc, hash(basket::varchar) asc, basket asc
    limit $max_baskets
)
select * from $cells semi join sampled using (basket)
