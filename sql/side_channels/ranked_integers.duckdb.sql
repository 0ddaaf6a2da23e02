-- Rank the integers of some columns, and compute each one's distance from its predecessor: within
-- its basket or, if the column is_table_wide, within the table.
-- Inputs: column_values(position, basket, integers), scoped_columns(column_number, is_table_wide)
-- Output: column_number, position, basket, value, rank, distance, crosses_baskets; one row per
--   column and row with an integer
select
    column_number,
    position,
    basket,
    integers[column_number] as value,
    row_number() over ascending - 1 as rank,
    value - lag(value) over ascending as distance,
    basket <> lag(basket) over ascending as crosses_baskets
from $column_values, $scoped_columns
where value is not null
window ascending as (
    partition by column_number, case when not is_table_wide then basket end order by value asc, position asc
)
