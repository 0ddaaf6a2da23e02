-- Report a kept column that is nearly unique, and so may be a row id. This reads the whole table:
-- baskets may interleave, so a sample of baskets cannot show that a column numbers the rows.
-- Inputs: cells(*), column, column_name, min_distinct_fraction, min_distinct_count
-- Output: message; one row if the column is rejected
select
    'The kept column "' || $column_name || '" is a row id, whose gaps could show where items were deleted. '
    || 'Remove it from keep.' as message
from $cells as cells
having count(distinct $column) >= greatest($min_distinct_fraction * count(*), $min_distinct_count)
