-- Find the step and start with which each integer column counts up in most baskets. Either is null
-- if there is none. A column that is_unique may count up over the whole table.
-- Inputs: ranked_integers(column_number, basket, value, distance), min_agreement, min_case_count
-- Output: column_number, is_unique, step, start, is_evident; one row per column with integers
with progressions as (
    select
        column_number,
        min(value) as start,
        case when min(distance) = max(distance) then nullif(min(distance), 0) end as step
    from $ranked_integers
    group by column_number, basket
    having count(*) > 1
),
modes as (
    select column_number, mode(step) as step, mode(start) as start from progressions group by column_number
),
agreement as (
    select
        column_number,
        modes.step,
        modes.start,
        count(*) filter (progressions.step = modes.step) as agreeing_count,
        agreeing_count >= $min_agreement * count(*) as has_step,
        count(*) filter (progressions.start = modes.start) >= $min_agreement * count(*) as has_start
    from progressions
    join modes using (column_number)
    group by column_number, modes.step, modes.start
),
uniqueness as (
    select column_number, count(distinct value) >= $min_agreement * count(*) as is_unique
    from $ranked_integers
    group by column_number
)
select
    column_number,
    is_unique,
    case when has_step then step end as step,
    case when has_start then start end as start,
    coalesce(has_step and agreeing_count >= $min_case_count, false) as is_evident
from uniqueness
left join agreement using (column_number)
