-- Encode each basket that has an item of any rule, and number it in the sort order of its id.
-- Inputs: lines(basket, item), dictionary(item, code)
-- Output: basket, codes, number; one row per such basket
select
    lines.basket,
    list(dictionary.code) as codes,
    cast(row_number() over (order by lines.basket asc) as integer) as number
from $lines as lines
join $dictionary as dictionary on dictionary.item = lines.item
group by lines.basket
