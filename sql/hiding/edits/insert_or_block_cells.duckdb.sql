-- Apply insertions or blocking. Items are deduplicated and sorted, so that no position reveals an
-- edit. `origin` is the position of a source row of the same basket. Lists keep their rows.
-- Inputs: cells(position, basket, is_list, item, items, plain_cell, record),
--   remaining_cells(position, basket, is_list, item, items, plain_cell, record),
--   proposal(basket, item), is_blocking, record_expression
-- Output: position, basket, is_list, item, items, plain_cell, record, origin, unknown; one row per
--   released row
with first_rows as materialized (
    select distinct on (basket) *
    from $cells semi join $proposal using (basket)
    order by position asc
),
lines as (
    select distinct on (basket, item) *, false as is_unknown from $remaining_cells where not is_list
    union all
    select first_rows.* replace (additions.item as item), $is_blocking
    from $proposal as additions join first_rows using (basket)
    where not is_list
),
added as (
    select position, list(additions.item) as items
    from $proposal as additions join first_rows using (basket)
    group by position
),
rewritten as (
    select
        * exclude (is_unknown) replace (
            {'row_position': 0, 'basket': basket, 'item': item} as position,
            if(is_unknown, null, item) as item,
            if(is_list, null, cast_to_type(if(is_unknown, null, item), plain_cell)) as plain_cell
        ),
        position as origin,
        if(is_list, null, cast_to_type(if(is_unknown, item, null), plain_cell)) as unknown
    from lines
    union all
    select
        cells.* replace (
            {'row_position': cells.position, 'basket': basket, 'item': item} as position,
            list_sort(list_distinct(list_concat(cells.items, if($is_blocking, null, added.items))), 'asc') as items
        ),
        cells.position,
        if(is_list, cast_to_type(list_sort(coalesce(added.items, []), 'asc'), plain_cell), null)
    from $remaining_cells as cells left join added using (position)
    where is_list
)
select * replace ($record_expression as record) from rewritten
