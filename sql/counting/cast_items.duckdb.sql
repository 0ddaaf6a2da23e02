-- Cast items to the item type of another table, as a release may come in another file format.
-- Inputs: lines(basket, item), item_type_source(item)
-- Output: basket, item; one row per line
select basket, cast_to_type(item, (select item from $item_type_source)) as item from $lines
