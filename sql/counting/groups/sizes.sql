-- Count the baskets in each group and in its scope: the set of baskets that was split by column
-- values to form the group. A scope is the whole table or, with a ledger, this release or its new
-- baskets. `scope_baskets` is null for a group that is itself a scope.
-- Inputs: memberships(basket, slice, scope, min_threshold), lines(basket),
--   basket_count(slice, baskets, scope_baskets, min_threshold)
-- Output: slice, baskets, scope_baskets, min_threshold; one row per group
with grouped as (
    select slice, scope, min(min_threshold) as min_threshold, count(distinct basket) as baskets
    from $memberships as memberships
    where exists (select 1 from $lines as lines where lines.basket = memberships.basket)
    group by slice, scope
),
scopes as (
    select slice, baskets from grouped union all select slice, baskets from $basket_count as total
)
select * from $basket_count as total
union all
select grouped.slice, grouped.baskets, scopes.baskets, grouped.min_threshold
from grouped
left join scopes on scopes.slice = grouped.scope
