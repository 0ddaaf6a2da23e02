-- Convert synthetic lines to the cells of a table. One original cell supplies the types, and no
-- value.
-- Inputs: cells(is_list, plain_cell, record), synthetic_lines(basket_number, item),
--   record_expression
-- Output: position, basket, is_list, item, items, plain_cell, record; one row per released row
with type_source as materialized (from $cells limit 1),
synthetic as (
    select basket_number, item, null as items from $synthetic_lines
    where not (select is_list from type_source)
    union all
    select basket_number, null, list(item order by item asc) from $synthetic_lines
    where (select is_list from type_source)
    group by basket_number
)
select
    {'basket': basket_number, 'item': synthetic.item} as position,
    basket_number as basket,
    is_list,
    synthetic.item,
    synthetic.items,
    if(is_list, null, cast_to_type(synthetic.item, plain_cell)) as plain_cell,
    $record_expression as record
from synthetic, type_source
