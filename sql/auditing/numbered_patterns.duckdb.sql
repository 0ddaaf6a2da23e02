-- Number mined patterns, so that they can be searched for secrets as if they were baskets.
-- Inputs: mined_patterns(*)
-- Output: number, *; one row per pattern
select row_number() over () as number, * from $mined_patterns
