-- Compute the maximum count at which each secret is infrequent in each group.
-- Inputs: group_counts(pattern, slice, count), thresholds(slice, threshold)
-- Output: pattern, slice, measure, count, highest; one row per secret and group
select counts.pattern, counts.slice, 'support' as measure, counts.count, threshold - 1 as highest
from $group_counts as counts
join $thresholds as thresholds on thresholds.slice = counts.slice
