-- List each basket once, with the searches that read it.
-- Inputs: memberships(basket, slice), searches(search, slice), basket_codes(basket, codes)
-- Output: codes, searches; one row per basket
with group_searches as (
    select basket, list(search) as searches from $memberships join $searches using (slice) group by basket
)
select codes, list_concat(searches, (select list(search) from $searches where slice = '')) as searches
from $basket_codes left join group_searches using (basket)
