-- Count the baskets that contain each pattern.
-- Inputs: pattern_ids(pattern), supporting_baskets(pattern)
-- Output: pattern, count; one row per distinct pattern
select patterns.pattern, coalesce(counted.count, 0) as count
from (select distinct pattern from $pattern_ids as ids) as patterns
left join (
    select pattern, count(*) as count
    from $supporting_baskets as supporting_baskets
    group by pattern
) as counted on counted.pattern = patterns.pattern
