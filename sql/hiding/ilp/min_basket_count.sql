-- Count the baskets that no set of deletions can empty, as each has an item that is in no secret.
-- Inputs: lines(basket, item), pattern_items(item)
-- Output: slice, baskets, scope_baskets, min_threshold; one row
select '' as slice, count(*) as baskets, cast(null as bigint) as scope_baskets, 1 as min_threshold
from (
    select distinct lines.basket
    from $lines as lines
    where not exists (select 1 from $pattern_items as pattern_items where pattern_items.item = lines.item)
) as baskets
