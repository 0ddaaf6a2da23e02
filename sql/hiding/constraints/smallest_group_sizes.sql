-- Keep the smallest possible size of each group. Under a taxonomy, any victim may empty its
-- basket, so a larger size could overestimate the threshold.
-- Inputs: possible_sizes(slice, emptied_count, *)
-- Output: *; one row per group
select *
from $possible_sizes as sizes
where slice <> '' or emptied_count = (select max(emptied_count) from $possible_sizes as all_sizes)
