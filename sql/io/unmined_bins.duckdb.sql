-- Report each column in the option `bins` that is not an item column.
-- Inputs: table(*), item_selector, binned_names
-- Output: message; one row per such column
select format('bins names "{}", which is not a column that is mined. Correct it.', binned_name) as message
from (select unnest($binned_names) as binned_name)
where lower(trim(binned_name)) not in (
    select lower(trim(column_name)) from (describe select columns($item_selector) from $table)
)
