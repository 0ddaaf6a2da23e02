-- Replace each basket id with a struct of its group's `label` and the `id`.
-- Inputs: cells(basket, *), label_fields
-- Output: *; one row per cell
select * replace (struct_pack(label := struct_pack($label_fields), id := basket) as basket)
from $cells
