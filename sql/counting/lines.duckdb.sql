-- Flatten cells into lines. A basket without items has one line whose item is null.
-- Inputs: cells(basket, is_list, item, items)
-- Output: basket, item; one row per occurrence of an item in a basket
select basket, item from $cells where not is_list
union all
select basket, unnest(case when len(items) > 0 then items else [null] end) from $cells where is_list
