-- Convert edited cells back to the layout `rows` or `lists`.
-- Inputs: cells(position, is_list, items, plain_cell, record), item_column
-- Output: *, ppdm_position; one row per cell
select
    record.* replace (
        case when is_list then cast_to_type(items, plain_cell) else plain_cell end as $item_column
    ),
    position as ppdm_position
from $cells
