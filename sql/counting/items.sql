-- List each item with its number of lines and a code that has the same sort order.
-- Inputs: lines(item)
-- Output: item, line_count, code; one row per item
select
    item,
    count(*) as line_count,
    cast(row_number() over (order by item asc) - 1 as integer) as code
from $lines as lines
where item is not null
group by item
