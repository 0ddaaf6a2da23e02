-- Add to a release the grouping columns that were withheld from it, by a join with the original.
-- Inputs: released_cells(*), original_cells(*), original_select_list, withheld_select_list,
--   is_same_basket
-- Output: *; one row per released cell
select released.*, $withheld_select_list
from $released_cells as released
left join (select distinct $original_select_list from $original_cells as cells) as original
    on $is_same_basket
