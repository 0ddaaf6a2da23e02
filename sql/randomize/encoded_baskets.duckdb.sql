-- Encode each basket as the sorted, distinct codes of its public items. Items match by their text.
-- Inputs: lines(basket, item), items(item), public_items(item, code)
-- Output: codes; one row per basket
with item_codes as materialized (
    select items.item, public_items.code
    from $items as items
    join $public_items as public_items on cast(public_items.item as varchar) = cast(items.item as varchar)
)
select list_sort(list_distinct(list(item_codes.code)), 'asc') as codes
from $lines as lines
left join item_codes on item_codes.item = lines.item
group by lines.basket
