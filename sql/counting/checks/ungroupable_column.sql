-- Report a `by` or `period` column that cannot group the baskets.
-- Inputs: ungroupable_reasons(name, reason)
-- Output: message; one row per such column
select
    'The column "' || name || '" ' || reason || ', so it cannot group them. '
    || 'Give by and period columns that have one value in each basket.' as message
from $ungroupable_reasons as reasons
where reason is not null
