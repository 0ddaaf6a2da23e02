-- List each item of the rules as a pattern whose `position` is its code. Codes break ties, so
-- numbers must sort the same whether they were given as numbers or, from a CSV file, as text.
-- Inputs: rule_items(item)
-- Output: item, itemset, position; one row per distinct item
select
    item,
    [item] as itemset,
    cast(row_number() over (order by try_cast(item::varchar as double) asc, item asc) - 1 as int)
        as position
from (select distinct item from $rule_items)
