-- Expand each deletion of an item or category to all the basket's items that it covers.
-- Inputs: lines(basket, item), names(item, name), edits(basket, item)
-- Output: basket, item, action; one row per deleted item of a basket
select distinct lines.basket, lines.item, 'delete' as action
from $lines as lines
join $names as names on names.item = lines.item
join $edits as edits on edits.basket = lines.basket and edits.item = names.name
