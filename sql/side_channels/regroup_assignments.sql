-- Assign each basket to its group under each key. Group ids are unique across keys.
-- Inputs: basket_labels(column_number, basket, label, line_count), regrouping_keys(slice, column_1,
--    column_2, column_3, column_4, column_5, column_count, drops_nulls)
-- Output: slice, basket, line_count, group_id; one row per key and basket
with key_parts as (
    select slice, column_count, drops_nulls, 1 as part, column_1 as column_number
    from $regrouping_keys as group_keys
    union all select slice, column_count, drops_nulls, 2, column_2 from $regrouping_keys as group_keys
    union all select slice, column_count, drops_nulls, 3, column_3 from $regrouping_keys as group_keys
    union all select slice, column_count, drops_nulls, 4, column_4 from $regrouping_keys as group_keys
    union all select slice, column_count, drops_nulls, 5, column_5 from $regrouping_keys as group_keys
),
keyed as (
    select
        key_parts.slice,
        key_parts.drops_nulls,
        labels.basket,
        labels.line_count,
        case when count(labels.label) = key_parts.column_count then
            min(case when part = 1 then label end)
            || coalesce('|' || min(case when part = 2 then label end), '')
            || coalesce('|' || min(case when part = 3 then label end), '')
            || coalesce('|' || min(case when part = 4 then label end), '')
            || coalesce('|' || min(case when part = 5 then label end), '')
        end as key_label
    from $basket_labels as labels
    join key_parts on key_parts.column_number = labels.column_number
    group by key_parts.slice, key_parts.column_count, key_parts.drops_nulls, labels.basket, labels.line_count
)
select
    slice,
    basket,
    line_count,
    slice || coalesce('=' || key_label, '#' || cast(basket as varchar)) as group_id
from keyed
where key_label is not null or not drops_nulls
