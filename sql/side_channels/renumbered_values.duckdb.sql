-- Compute the new text of each number. A per-basket start comes from the original, because
-- otherwise it would reveal a deleted first line.
-- Inputs: original_values(basket, integers), numberings(column_number, name, start, step),
--   ranked_integers(column_number, basket, position, rank)
-- Output: name, position, text; one row per column and row with an integer
with starts as (
    select column_number, basket, min(integers[column_number]) as basket_start
    from $original_values, $numberings
    where start is null
    group by column_number, basket
)
select name, position, (coalesce(start, basket_start) + step * rank)::varchar as text
from $ranked_integers
join $numberings using (column_number)
left join starts using (column_number, basket)
