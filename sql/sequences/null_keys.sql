-- Report nulls in an id or order column.
-- Inputs: table(*), column_name, key_column
-- Output: message; at most one row
select
    'The column "' || $column_name || '" is null in ' || cast(count(*) as varchar)
    || ' row(s). Fill the nulls, or filter out those rows.' as message
from $table as source
where $key_column is null
having count(*) > 0
