-- List the keys that a recipient could take as the basket id: each column that merges baskets and,
-- among the five identifiers with the most values, each pair and all together.
-- A basket with a null in the key stays a basket of its own. If the column merges many baskets, a
-- second key drops those baskets.
-- Any merging raises a support. So a day, an amount, a part of the id or a combination, all of
-- which may merge unrelated baskets, has is_identifier false and needs stronger evidence.
-- slice is the key's id. column_1 to column_5 are its column numbers, with 0 if unused.
-- Inputs: key_columns(column_number, name, is_id_part), column_profiles(column_number, value_count,
--    labeled_count, basket_count, is_day, is_amount)
-- Output: slice, names, description, column_1, column_2, column_3, column_4, column_5,
--   column_count, drops_nulls, is_amount, is_identifier, has_id_part; one row per key
with merging as (
    select * from $key_columns join $column_profiles using (column_number)
    where value_count > 1 and value_count < labeled_count
),
combinable as (
    select * from merging
    order by is_amount asc, value_count desc, name asc
    limit 5
),
identifiers as (
    select * from combinable where not is_amount
),
combinations as (
    select [column_number] as column_numbers, false as drops_nulls from merging
    union
    select [column_number], true from merging
    where labeled_count < basket_count and value_count <= 0.9 * labeled_count
    union
    select [earlier.column_number, later.column_number], false
    from identifiers as earlier join identifiers as later on earlier.column_number < later.column_number
    union
    select list(column_number order by column_number asc), false from identifiers having count(*) > 2
),
described as (
    select
        column_numbers,
        drops_nulls,
        list(name order by column_number asc) as names,
        bool_or(is_amount) as is_amount,
        bool_or(is_day) as is_day,
        bool_or(is_id_part) as has_id_part
    from combinations
    join merging on list_contains(column_numbers, column_number)
    group by column_numbers, drops_nulls
)
select
    (row_number() over (order by column_numbers asc, drops_nulls asc))::varchar as slice,
    names,
    '"' || array_to_string(names, '" and "') || '"' as description,
    column_numbers[1] as column_1,
    coalesce(column_numbers[2], 0) as column_2,
    coalesce(column_numbers[3], 0) as column_3,
    coalesce(column_numbers[4], 0) as column_4,
    coalesce(column_numbers[5], 0) as column_5,
    len(column_numbers) as column_count,
    drops_nulls,
    is_amount,
    len(column_numbers) = 1 and not (is_amount or is_day or has_id_part) as is_identifier,
    has_id_part
from described
