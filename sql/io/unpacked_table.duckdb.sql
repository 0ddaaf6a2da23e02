-- Convert edited cells back to the layout `table`, with null for each deleted item.
-- Inputs: nulled_cells(position, record, nulled_columns)
-- Output: *, ppdm_position; one row per cell
select case
    when not list_contains(ppdm_blanks, alias(columns(* exclude (ppdm_blanks, ppdm_position))))
    then columns(* exclude (ppdm_blanks, ppdm_position))
end as '\0', ppdm_position
from (
    select record.* exclude (ppdm_items, ppdm_cells), nulled_columns as ppdm_blanks, position as ppdm_position
    from $nulled_cells
)
