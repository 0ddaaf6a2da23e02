-- Report a taxonomy that lacks the column `item` or `parent`.
-- Inputs: table(*), message
-- Output: message; at most one row
select $message as message
from (describe select * from $table)
having count(*) filter (lower(column_name) in ('item', 'parent')) < 2
