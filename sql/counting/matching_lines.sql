-- Encode the lines whose item is in a pattern, so that matching need not join the whole table.
-- Inputs: lines(basket, item), pattern_items(item, code)
-- Output: basket, code; one row per such line
select lines.basket, matched.code
from $lines as lines
join (select distinct item, code from $pattern_items as pattern_items) as matched
    on matched.item = lines.item
