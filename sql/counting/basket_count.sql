-- Count the baskets, in the columns of groups/sizes.sql. The whole table is the group ''.
-- Inputs: lines(basket)
-- Output: slice, baskets, scope_baskets, min_threshold; one row
select '' as slice, count(*) as baskets, cast(null as bigint) as scope_baskets, 1 as min_threshold
from (select distinct basket from $lines as lines) as baskets
