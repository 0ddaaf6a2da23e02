-- Flatten the unknown cells into lines, whether their column has items or lists.
-- Inputs: cells(basket, record), lines(item)
-- Output: basket, item; one row per unknown
with cells as (
    select basket, unnest([record.ppdm_unknown], recursive := true) as item
    from $cells
    where record.ppdm_unknown is not null
)
select basket, cast_to_type(item, (select item from $lines)) as item
from cells
where item is not null
