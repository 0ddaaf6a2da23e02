-- Report secrets of one item, to which no ratio limit applies.
-- Inputs: distinct_items(pattern)
-- Output: message; one row per such secret
select
    'A secret of one item has no lift or confidence. Set min_support or min_count too.' as message
from $distinct_items as secret_items
group by pattern
having count(*) = 1
