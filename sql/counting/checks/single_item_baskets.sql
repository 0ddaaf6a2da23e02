-- Report a table in which every basket has one item, so that no secret of several items can occur.
-- That indicates a misread table if it is large, or if one cell has all the items of a secret.
-- Inputs: item_variants(normalized_item), distinct_items(pattern, normalized_item),
--   basket_shape(baskets, is_one_row_per_basket), min_basket_count
-- Output: message; at most one row
with lengths as (
    select pattern, count(*) as length
    from $distinct_items as distinct_items
    group by pattern
    having count(*) > 1
),
cells as (
    select distinct item_variants.normalized_item
    from $item_variants as item_variants
    cross join $basket_shape as shape
    where shape.is_one_row_per_basket and shape.baskets < $min_basket_count
),
containing as (
    select lengths.pattern
    from cells
    cross join $distinct_items as distinct_items
    join lengths on lengths.pattern = distinct_items.pattern
    where strpos(cells.normalized_item, distinct_items.normalized_item) > 0
    group by lengths.pattern, lengths.length, cells.normalized_item
    having count(*) = lengths.length
)
select
    'Every basket has exactly one item, so no secret of several items could be found. Check that '
    || 'basket names the id of an order, not of a row, and that each item cell holds one item.'
    as message
from $basket_shape as shape
where shape.is_one_row_per_basket
    and exists (select 1 from lengths)
    and (shape.baskets >= $min_basket_count or exists (select 1 from containing))
