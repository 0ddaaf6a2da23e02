-- Encode each basket as its group number followed by its codes. uniformity_check is true, or fails
-- the query if a column of the label varies within the basket.
-- Inputs: lines(basket, item), dictionary(item, code), groups(label, number), uniformity_check
-- Output: codes; one row per basket
select list_prepend(numbered.number, baskets.codes) as codes
from (
    select first(lines.basket.label) as label, list(coalesce(dictionary.code, -1)) as codes
    from $lines as lines
    left join $dictionary as dictionary on dictionary.item = lines.item
    group by lines.basket.id
    having $uniformity_check
) as baskets
join $groups as numbered on numbered.label is not distinct from baskets.label
