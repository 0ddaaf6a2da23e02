-- Select the two columns that a stored macro's parameters ppdm_basket and ppdm_item name.
-- Inputs: table(*)
-- Output: basket, item; one row per row of the table
select columns([ppdm_basket]) as basket, columns([ppdm_item]) as item from $table
