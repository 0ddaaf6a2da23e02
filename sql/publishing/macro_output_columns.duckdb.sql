-- Give a stored macro's result the column names of its input table. A union takes its names from
-- the first branch, which reads the macro's parameters ppdm_basket and ppdm_item.
-- Inputs: table(*), rows(basket, item)
-- Output: *; one row per row of rows
select columns([ppdm_basket]), columns([ppdm_item]) from $table where false
union all
select * from $rows
