-- Report nulls in a basket id column.
-- Inputs: table(*), name, column
-- Output: message; at most one row
select
    'The basket column "' || $name || '" is null in ' || cast(count(*) as varchar)
    || ' row(s). Fill in these ids, or filter the rows out.' as message
from $table as source
where $column is null
having count(*) > 0
