-- Return the rows of a query, with the optimizer's row estimate lowered to one. Within a statement
-- DuckDB can only estimate sizes, and it estimates a positional join at the size of its left side.
-- Inputs: wrapped_sql
-- Output: *; one row per row of the query
select * exclude (ppdm_left, ppdm_is_row)
from (select 1 as ppdm_left)
positional join (select *, true as ppdm_is_row from (
$wrapped_sql
))
where ppdm_is_row
