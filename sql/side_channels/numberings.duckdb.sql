-- Determine the scope, step and start of each integer column, as it counts or as renumber would set
-- them. A null start means that each basket has its own. Only a numbering that is_evident is
-- refused.
-- Inputs: ranked_integers(column_number, value, distance, crosses_baskets),
--   basket_sequences(column_number, is_unique, step, start, is_evident),
--   numbered_columns(column_number, name), min_agreement, min_case_count, min_continued_fraction
-- Output: column_number, name, is_unique, is_table_wide, step, start, is_evident; one row per
--   column with integers
with modes as (
    select column_number, mode(distance) as step from $ranked_integers group by column_number
),
table_sequences as (
    select
        column_number,
        step,
        min(value) as start,
        step > 0 and avg((distance = step)::integer) >= $min_agreement as has_step,
        count(*) filter (crosses_baskets and distance = step) as continued_count,
        continued_count >= $min_continued_fraction * count(*) filter (crosses_baskets)
            and continued_count > 0 as is_continued
    from $ranked_integers
    join modes using (column_number)
    group by column_number, step
),
scoped as (
    select *, is_unique and (step is null or column_number in (select column_number from table_sequences where is_continued))
        as is_table_wide
    from $basket_sequences
)
select
    column_number,
    name,
    is_unique,
    is_table_wide,
    coalesce(scoped.step, case when has_step then table_sequences.step end, 1) as step,
    case when is_table_wide then table_sequences.start else scoped.start end as start,
    is_evident or coalesce(has_step and continued_count >= $min_case_count, false) as is_evident
from scoped
join $numbered_columns using (column_number)
left join table_sequences using (column_number)
