-- Report items of the data that are not in the public list, where they are probably misspelled.
-- Inputs: items(item), public_items(item), unlisted
-- Output: message; at most one row
select
    cast(count(*) as varchar) || ' item(s) of the data are not in items. Add them to items if '
    || 'they are public, or set unlisted to "drop".' as message
from $items as items
where $unlisted = 'error' and not exists (
    select 1
    from $public_items as public_items
    where cast(public_items.item as varchar) = cast(items.item as varchar)
)
having count(*) > 0
