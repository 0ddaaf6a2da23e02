-- Describe each key's groups as the memberships of one slice, with the group id as basket, and
-- assign each group to a stratum of comparable groups.
-- Large groups contain every item, and adjacent days share a season. So a coarse key, under which
-- most baskets are in large groups, is stratified by line count and by the order of its values. An
-- amount is stratified by line count, and any other key but an identifier by basket count.
-- Inputs: assignments(slice, line_count, group_id),
--   regrouping_keys(slice, is_amount, is_identifier), large_group_size, block_count
-- Output: basket, slice, scope, min_threshold, is_coarse, stratum; one row per group
with sized as (
    select slice, group_id, count(*) as basket_count, sum(line_count) as group_line_count
    from $assignments as assignments
    group by slice, group_id
),
coarseness as (
    select
        slice,
        2 * sum(case when basket_count >= $large_group_size then basket_count else 0 end)
            > sum(basket_count) as is_coarse
    from sized
    group by slice
)
select
    sized.group_id as basket,
    sized.slice,
    cast(null as varchar) as scope,
    1 as min_threshold,
    coarseness.is_coarse,
    cast(floor(ln(0.5 + cast(case
        when coarseness.is_coarse or group_keys.is_amount then group_line_count
        when group_keys.is_identifier then 1
        else basket_count
    end as double)) / ln(2.0)) as bigint) + case when coarseness.is_coarse then 100 * ntile($block_count) over (
        partition by sized.slice order by length(sized.group_id) asc, sized.group_id asc
    ) else 0 end as stratum
from sized
join coarseness on coarseness.slice = sized.slice
join $regrouping_keys as group_keys on group_keys.slice = sized.slice
