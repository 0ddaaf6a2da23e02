-- Report any group, as hiding by confidence or by blocking applies to the whole table only.
-- Inputs: memberships(slice)
-- Output: message; at most one row
select
    'A kept column, or a part of the basket id, splits the baskets into groups, but hiding by '
    || 'confidence or by blocking applies to the whole table only. '
    || 'Leave the column out, join the id into one column, or hide by support.' as message
from $memberships as memberships
having count(*) > 0
