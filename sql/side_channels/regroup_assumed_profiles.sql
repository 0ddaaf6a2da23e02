-- Profile the parts of a basket id without reading the data: assume that each one merges baskets,
-- has no nulls and is not an amount. The counts are the smallest that express this.
-- Inputs: key_columns(column_number)
-- Output: column_number, value_count, labeled_count, basket_count, is_day, is_amount; one row per
--   column
select
    column_number, 2 as value_count, 3 as labeled_count, 3 as basket_count,
    false as is_day, false as is_amount
from $key_columns as key_columns
