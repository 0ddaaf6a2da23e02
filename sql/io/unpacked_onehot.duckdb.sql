-- Convert edited cells back to the layout `onehot`.
-- Inputs: cells(position, items, record), non_item_names
-- Output: *, ppdm_position; one row per cell
select case
    when list_contains($non_item_names, lower(alias(columns(* exclude (ppdm_items, ppdm_position)))))
    then columns(* exclude (ppdm_items, ppdm_position))
    else cast_to_type(
        list_contains(ppdm_items, alias(columns(* exclude (ppdm_items, ppdm_position)))),
        columns(* exclude (ppdm_items, ppdm_position))
    )
end as '\0', ppdm_position
from (select record.* replace (items as ppdm_items), position as ppdm_position from $cells)
