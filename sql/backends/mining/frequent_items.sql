-- Count and number the frequent items. `typed_item` is the item in its column's own type.
-- Inputs: lines(basket, item, *), threshold(threshold), typed_item, item_sort_key
-- Output: item, typed_item, count, code; one row per frequent item
select
    item,
    typed_item,
    count,
    cast(row_number() over (order by $item_sort_key asc) - 1 as integer) as code
from (
    select item, typed_item, count(*) as count
    from (
        select distinct basket, item, $typed_item as typed_item from $lines as lines where item is not null
    ) as distinct_lines
    group by item, typed_item
) as counts
where count >= (select threshold from $threshold as threshold)
