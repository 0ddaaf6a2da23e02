-- Repeat each line for its item and for each ancestor of the item.
-- Inputs: lines(basket, item), names(item, name)
-- Output: basket, item; one row per line and name
select lines.basket, names.name as item
from $lines as lines
left join $names as names on names.item = lines.item
