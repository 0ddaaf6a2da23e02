-- Compute the target count of each secret in each group: a random count below the threshold, from
-- threshold * (1 - 2 * margin) to threshold * (1 - margin).
-- Deletions that empty baskets shrink the group, which lowers a min_support threshold, so
-- `possible_thresholds` has the threshold for each number of emptied baskets (`emptied_count`).
-- `max_emptied_count` is how many baskets can be emptied before a threshold decreases. A threshold
-- is valid if its targets require emptying no more than that. Use the largest valid threshold, or
-- else the smallest threshold.
-- Inputs: possible_thresholds(slice, threshold, emptied_count), random_draws(pattern, slice, draw),
--   supporting_baskets(pattern, basket), sensitive_baskets(basket, can_become_empty),
--   minimal_secrets(pattern), margin
-- Output: pattern, slice, highest; one row per minimal secret and group
with target_ranges as (
    select
        slice,
        threshold,
        max(emptied_count) as max_emptied_count,
        cast(least(floor(threshold * (1 - cast($margin as decimal(25, 24)))), threshold - 1) as bigint) as max_target,
        cast(ceil(threshold * (1 - 2 * cast($margin as decimal(25, 24)))) as bigint) as min_target
    from $possible_thresholds as thresholds
    group by slice, threshold
),
emptiable as (
    select supporting.pattern, count(*) as count
    from $supporting_baskets as supporting
    join $sensitive_baskets as sensitive on sensitive.basket = supporting.basket
    where sensitive.can_become_empty
    group by supporting.pattern
),
targets as (
    select
        target_ranges.*,
        draws.pattern,
        coalesce(emptiable.count, 0) as emptiable_count,
        max_target - cast(floor(draw * (greatest(max_target - min_target, 0) + 1)) as bigint) as highest
    from target_ranges
    join $random_draws as draws on draws.slice = target_ranges.slice
    join $minimal_secrets as secrets on secrets.pattern = draws.pattern
    left join emptiable on emptiable.pattern = draws.pattern
),
valid_thresholds as (
    select slice, threshold
    from targets
    group by slice, threshold, max_emptied_count
    having sum(greatest(emptiable_count - highest, 0)) <= max_emptied_count
    union all
    select slice, min(threshold) from target_ranges group by slice
)
select targets.pattern, targets.slice, targets.highest
from targets
join (
    select slice, max(threshold) as threshold from valid_thresholds group by slice
) as selected on selected.slice = targets.slice and selected.threshold = targets.threshold
