-- Count each column's values, and decide whether it is a calendar day or an amount.
-- An amount has decimal fractions, or grows with the basket. Ordering by length sorts integers.
-- Inputs: basket_labels(column_number, label, line_count)
-- Output: column_number, value_count, labeled_count, basket_count, is_day, is_amount; one row per
--   column
with ranked as (
    select
        column_number,
        label,
        line_count,
        percent_rank() over (
            partition by column_number, case when label is null then 0 else 1 end
            order by length(label) asc, label asc
        ) as quantile,
        case
            when translate(label, '0123456789-', '') = '.' and rtrim(label, '0') not like '%.' then 1
            else 0
        end as is_fraction,
        case when label like '____-__-__' or label like '____-__-__ 00:00:00' then 1 else 0 end as is_date
    from $basket_labels as labels
)
select
    column_number,
    count(distinct label) as value_count,
    count(label) as labeled_count,
    count(*) as basket_count,
    sum(is_date) = count(label) as is_day,
    coalesce(
        10 * sum(is_fraction) > count(label)
        or avg(case when label is not null and quantile >= 0.5 then line_count end)
            >= 1.5 * avg(case when label is not null and quantile < 0.5 then line_count end),
        false
    ) as is_amount
from ranked
group by column_number
