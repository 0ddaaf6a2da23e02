-- Number the groups in the sort order of their labels.
-- Inputs: lines(basket)
-- Output: label, number; one row per group
select label, (row_number() over (order by label asc) - 1)::integer as number
from (select distinct lines.basket.label as label from $lines as lines)
