-- Report `cost` on a table whose rows hold several items.
-- Inputs: cells(is_list)
-- Output: message; at most one row
select 'cost needs the layout "rows", in which each item has its own row; got rows of several items.' as message
from $cells as cells
where is_list
limit 1
