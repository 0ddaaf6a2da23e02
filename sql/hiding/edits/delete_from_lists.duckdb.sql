-- Delete victims from rows that hold a list. The other items keep their order and duplicates.
-- Inputs: cells(basket, is_list, items, *), edits(basket, item)
-- Output: *; one row per input row
with victims as (
    select basket, list(item) as items from $edits group by basket
)
select cells.* replace (
    case
        when victims.items is null then cells.items
        else list_filter(cells.items, lambda entry: entry is null or not list_contains(victims.items, entry))
    end as items
)
from $cells as cells
left join victims on victims.basket = cells.basket and cells.is_list
