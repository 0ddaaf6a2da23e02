-- Compute each secret's maximum count under `disclosure`: a fraction of its original count.
-- Inputs: pattern_fractions(pattern, fraction), original_counts(pattern, count),
--   released_counts(pattern, count)
-- Output: pattern, slice, measure, count, highest; one row per secret
select
    fractions.pattern,
    '' as slice,
    'disclosure' as measure,
    released.count,
    cast(floor(cast(original.count as decimal(12, 0)) * fractions.fraction) as bigint) as highest
from $pattern_fractions as fractions
join $original_counts as original on original.pattern = fractions.pattern
join $released_counts as released on released.pattern = fractions.pattern
