-- Read each basket's label in each basket-level column, or null if it is blank. Any one of its
-- lines may carry the value. label_expression reads a cell in the column column_number.
-- Inputs: cells(basket, *), lines(basket), key_columns(column_number), label_expression
-- Output: column_number, basket, label, line_count; one row per column and non-empty basket
with labeled as (
    select candidates.column_number, cells.basket, $label_expression as label
    from $cells as cells
    cross join $key_columns as candidates
),
sizes as (
    select basket, count(*) as line_count
    from $lines as lines
    where exists (select 1 from $key_columns as candidates)
    group by basket
)
select labeled.column_number, labeled.basket, min(labeled.label) as label, sizes.line_count
from labeled
join sizes on sizes.basket = labeled.basket
group by labeled.column_number, labeled.basket, sizes.line_count
