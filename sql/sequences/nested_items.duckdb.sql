-- Report an item column of a list type.
-- Inputs: table(*), item_column
-- Output: message; at most one row
select 'The item column contains lists. Use one row per item.' as message
from (select typeof($item_column) as type from $table as source limit 1)
where type like '%]'
