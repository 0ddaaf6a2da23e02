-- Report costs above the maximum. Every engine sorts NaN above all numbers, so this finds it too.
-- Inputs: costs(cost), cost_column, max_cost
-- Output: message; at most one row
select
    'cost names "' || $cost_column || '", which has values that are infinite, NaN or beyond '
    || cast($max_cost as varchar) || '. '
    || 'Give each row a finite cost, and name items that must stay in protect.' as message
from $costs as costs
where cost > cast($max_cost as double)
having count(*) > 0
