-- Report an empty table of secrets. A filter that matched no rule must not release everything.
-- Inputs: patterns(position)
-- Output: message; at most one row
select 'There are no secrets. Check how they were chosen, or set missing to "ignore".' as message
from $patterns as patterns
having count(*) = 0
