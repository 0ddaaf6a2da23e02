-- Decide whether each secret is hidden. `original_bounds` covers only the whole table, so it cannot
-- show that a secret exceeded a limit in a group. If a secret has `bounds` in groups and its count
-- decreased, its status is therefore never 'already under'.
-- Inputs: bounds(pattern, slice, measure, count, highest),
--   original_bounds(pattern, count, highest), original_counts(pattern, count),
--   released_counts(pattern, count)
-- Output: pattern, hidden, threshold, count_before, count_after, status; one row per pattern
with checks as (
    select
        pattern,
        count(case when count > highest then 1 end) = 0 as hidden,
        count(case when slice <> '' then 1 end) > 0 as has_groups,
        min(case when slice = '' and measure in ('support', 'disclosure', 'rule') then highest end) + 1
            as threshold
    from $bounds as bounds
    group by pattern
)
select
    checks.pattern,
    checks.hidden,
    checks.threshold,
    original.count as count_before,
    released.count as count_after,
    case
        when not checks.hidden then 'exposed'
        when original.count = 0 and released.count = 0 then 'never occurs'
        when failed.pattern is null and (released.count >= original.count or not checks.has_groups)
            then 'already under'
        else 'hidden'
    end as status
from checks
join $original_counts as original on original.pattern = checks.pattern
join $released_counts as released on released.pattern = checks.pattern
left join (
    select distinct pattern from $original_bounds as bounds where count > highest
) as failed on failed.pattern = checks.pattern
