-- Serialize the items in code order, so that a kernel can find those that a query names. JSON can
-- represent any item type.
-- Inputs: dictionary(item, code)
-- Output: item_values; one row
select to_json(list(item order by code asc))::varchar as item_values from $dictionary
