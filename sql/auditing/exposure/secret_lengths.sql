-- Count the items of each secret.
-- Inputs: distinct_items(pattern)
-- Output: pattern, length; one row per pattern
select pattern, count(*) as length from $distinct_items as distinct_items group by pattern
