-- Select the kept columns that are nearly a function of the item, and have about as many values.
-- An item's first line trivially agrees with itself, so only its repeats are evidence.
-- Inputs: line_labels(column_number, name, basket, item, label), normalized_item, min_agreement,
--   min_case_count
-- Output: column_number, name; one row per proxy column
with pairs as (
    select column_number, name, $normalized_item as normalized_item, label, count(*) as line_count
    from $line_labels
    where item is not null
    group by all
),
items as (
    select column_number, normalized_item, max(line_count) - 1 as agreeing_count, sum(line_count) - 1 as repeat_count
    from pairs
    group by all
),
functional as (
    select column_number, count(*) as item_count
    from items
    group by column_number
    having sum(agreeing_count) >= greatest($min_agreement * sum(repeat_count), $min_case_count)
),
-- A column with one value in each basket, such as the store, describes the basket.
varying as (
    select column_number
    from $line_labels
    where item is not null
    group by column_number
    having count(distinct (basket, label)) > count(distinct basket)
),
label_profiles as (
    select
        column_number,
        name,
        count(distinct label) as label_count,
        bool_and(try_cast(label as double) is not null) as is_numeric,
        bool_or(try_cast(label as double) % 1 <> 0) as has_fractions
    from pairs
    group by column_number, name
)
select column_number, name
from label_profiles
join functional using (column_number)
join varying using (column_number)
-- A price is a function of the item too. A number is a code only if it is whole and rarely shared.
where not (is_numeric and has_fractions)
    and label_count / item_count between case when is_numeric then 0.9 else 2 / 3 end and 2
