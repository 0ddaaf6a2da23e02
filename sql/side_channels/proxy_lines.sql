-- Select the released lines of another item, or of none, with a label that a secret's item had in
-- the original. Report them as lines of that item.
-- Inputs: pattern_items(item, normalized_item), original_labels(column_number, item, label),
--   released_labels(column_number, name, basket, item, label)
-- Output: name, basket, item; one row per released label and secret item that had it
with secret_items as (
    select distinct item, normalized_item from $pattern_items as pattern_items
),
aliases as (
    select distinct original.column_number, original.label, secret_items.normalized_item, secret_items.item
    from $original_labels as original
    join secret_items on secret_items.item = original.item
)
select released.name, released.basket, aliases.item
from $released_labels as released
join aliases on aliases.column_number = released.column_number and aliases.label = released.label
where not exists (
    select 1 from secret_items
    where secret_items.item = released.item and secret_items.normalized_item = aliases.normalized_item
)
