-- Encode the lines of the baskets that contain a marked pair. Later steps tolerate duplicate lines.
-- Inputs: lines(basket, item), items(item, code), marked_baskets(basket)
-- Output: basket, code; one row per line
select lines.basket, items.code
from $lines as lines
join $items as items on items.item = lines.item
where exists (select 1 from $marked_baskets as marked where marked.basket = lines.basket)
