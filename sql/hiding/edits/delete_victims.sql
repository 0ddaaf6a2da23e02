-- Delete every row whose basket and item are those of an edit.
-- Inputs: rows(basket, item, *), edits(basket, item)
-- Output: *; one row per remaining row
select *
from $rows as kept
where not exists (
    select 1 from $edits as edits where edits.basket = kept.basket and edits.item = kept.item
)
