-- Encode each basket as a list of codes. An item that is null or not in `dictionary` becomes -1.
-- Inputs: lines(basket, item), dictionary(item, code)
-- Output: codes; one row per basket
select list(coalesce(dictionary.code, -1)) as codes
from $lines as lines
left join $dictionary as dictionary on dictionary.item = lines.item
group by lines.basket
