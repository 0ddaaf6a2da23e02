-- Count each pattern in the whole table, and in each group that contains it.
-- Inputs: counts(pattern, count), group_supporting_baskets(pattern, slice)
-- Output: pattern, slice, count; one row per pattern and group
select pattern, '' as slice, count from $counts as counts
union all
select pattern, slice, count(*)
from $group_supporting_baskets as supporting_baskets
where slice <> ''
group by pattern, slice
