-- Report that a secret can be inferred from the remaining patterns.
-- Inputs: recovery(recovery_factor)
-- Output: message; at most one row
select
    'A secret could be inferred from the remaining patterns, so they were withheld. '
    || 'This is a bug: please report it.' as message
from $recovery as recovery
where recovery_factor > 0
