-- Count the extensions, and number the frequent ones in lexicographic order of their item codes.
-- Inputs: extensions(parent, code), threshold(threshold)
-- Output: itemset, parent, code, count; one row per frequent itemset of the level
select cast(row_number() over (order by parent asc, code asc) - 1 as integer) as itemset, parent, code, count
from (select parent, code, count(*) as count from $extensions as extensions group by parent, code) as counts
where count >= (select threshold from $threshold as threshold)
