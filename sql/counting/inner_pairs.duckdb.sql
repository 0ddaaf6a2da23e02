-- List the pairs within each secret of three or more items.
-- Inputs: normalized_items(position, normalized_item, given), pattern_ids(position, pattern)
-- Output: position, secret, itemset; one row per pair of each secret
with secret_items as (
    select distinct on (pattern, normalized_item) pattern, normalized_item, given as item
    from $normalized_items
    join $pattern_ids using (position)
    order by given asc
)
select
    row_number() over () as position,
    first_item.pattern as secret,
    list_sort([first_item.item, second_item.item], 'asc') as itemset
from secret_items as first_item
join secret_items as second_item
    on second_item.pattern = first_item.pattern
    and first_item.normalized_item < second_item.normalized_item
where first_item.pattern in (select pattern from secret_items group by pattern having count(*) > 2)
