-- Replace each line's item with its canonical code.
-- Inputs: lines(basket, item), items(item, code), canonical_codes(code, canonical_code)
-- Output: basket, item; one row per line
select lines.basket, codes.canonical_code as item
from $lines as lines
left join $items as items on items.item = lines.item
left join $canonical_codes as codes on codes.code = items.code
