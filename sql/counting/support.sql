-- Add the count and support to each pattern as it was given.
-- Inputs: patterns(position, *), pattern_ids(position, pattern), counts(pattern, count),
--   basket_count(baskets)
-- Output: *, count, support; one row per pattern
select
    patterns.*,
    counts.count,
    cast(counts.count as double) / greatest(total.baskets, 1) as support
from $patterns as patterns
join $pattern_ids as ids on ids.position = patterns.position
join $counts as counts on counts.pattern = ids.pattern
cross join $basket_count as total
