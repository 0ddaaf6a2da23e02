-- Find a secret that baskets with ambiguous ids contain together, though none contains it alone.
-- Inputs: ambiguous_ids(basket, normalized_id), matching_lines(basket, code),
--   pattern_items(pattern, length, normalized_item, code), supporting_baskets(pattern, basket)
-- Output: message; at most one row
with merged as (
    select ids.normalized_id, pattern_items.pattern
    from $ambiguous_ids as ids
    join $matching_lines as matching_lines on matching_lines.basket = ids.basket
    join $pattern_items as pattern_items on pattern_items.code = matching_lines.code
    group by ids.normalized_id, pattern_items.pattern, pattern_items.length
    having count(distinct pattern_items.normalized_item) = pattern_items.length
)
select
    'Some basket ids differ only in letter case, outer spaces or trailing zeros, and hold a secret '
    || 'between them. Give each order one spelling of its id or, if these are different orders, '
    || 'replace the ids with numbers.' as message
from merged
where not exists (
    select 1
    from $supporting_baskets as supporting_baskets
    join $ambiguous_ids as ids on ids.basket = supporting_baskets.basket
    where ids.normalized_id = merged.normalized_id and supporting_baskets.pattern = merged.pattern
)
having count(*) > 0
