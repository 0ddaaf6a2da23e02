-- Compute the maximum count at which each secret is under the threshold or under `min_confidence`.
-- Inputs: group_counts(pattern, slice, count), thresholds(slice, threshold),
--   pattern_ids(position, pattern), antecedent_ids(position, pattern),
--   antecedent_counts(pattern, slice, count), min_confidence
-- Output: pattern, slice, measure, count, highest; one row per secret and group
with antecedents as (
    select distinct ids.pattern, counts.slice, counts.count as antecedent_count
    from $pattern_ids as ids
    join $antecedent_ids as antecedent_ids using (position)
    join $antecedent_counts as counts on counts.pattern = antecedent_ids.pattern
)
select
    pattern,
    slice,
    'rule' as measure,
    count,
    greatest(
        threshold, ceil($min_confidence::decimal(25, 24) * antecedent_count::decimal(13, 0))::bigint
    ) - 1 as highest
from $group_counts join $thresholds using (slice) left join antecedents using (pattern, slice)
