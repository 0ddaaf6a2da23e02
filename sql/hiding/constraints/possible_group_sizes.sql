-- List the sizes that each group can have after deletions empty baskets that `can_become_empty`.
-- If the whole table is the only group, list one size for each `emptied_count` from 0 to all such
-- baskets. Otherwise another group's quota may empty any of them, so list only the smallest size
-- of each group, including the whole table.
-- Inputs: sensitive_baskets(basket, tie_breaker, can_become_empty), memberships(slice, basket),
--   group_sizes(slice, baskets, scope_baskets, min_threshold)
-- Output: slice, baskets, scope_baskets, min_threshold, emptied_count; one row per group and
--   possible size
with emptiable as (
    select basket, tie_breaker from $sensitive_baskets as sensitive where can_become_empty
),
emptied_counts as (
    select '' as slice, 0 as emptied_count
    union all
    select '', row_number() over (order by tie_breaker asc) from emptiable
    union all
    select memberships.slice, count(distinct emptiable.basket)
    from $memberships as memberships
    left join emptiable on emptiable.basket = memberships.basket
    group by memberships.slice
)
select sizes.slice, sizes.baskets - emptied_count as baskets, scope_baskets, min_threshold, emptied_count
from $group_sizes as sizes
join emptied_counts on emptied_counts.slice = sizes.slice
where sizes.slice <> '' or emptied_count = (select count(*) from emptiable)
    or (select count(*) from $group_sizes as sizes) = 1
