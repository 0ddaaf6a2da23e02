-- Add to edited cells of the layout `table` the names of the columns whose item was deleted.
-- Inputs: cells(items, record, *)
-- Output: *, nulled_columns; one row per cell
select *, [
    entry[1] for entry in record.ppdm_cells if entry[2] is not null and not list_contains(items, entry[2])
] as nulled_columns
from $cells
