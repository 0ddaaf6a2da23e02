-- Add `basket` and `item` to a remote table's rows, in a form that is compared by bytes.
-- Inputs: table(*), basket_expression, item_expression, select_list
-- Output: basket, item, is_list, *; one row per row of the table
select $basket_expression as basket, $item_expression as item, false as is_list, $select_list
from $table as source
