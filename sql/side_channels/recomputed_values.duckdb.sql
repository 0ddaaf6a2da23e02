-- Recompute each total in every basket, because otherwise rounding would mark the edited ones.
-- Rounding twice keeps the order of a float sum from deciding half a cent, and adding 0 turns -0
-- into 0.
-- Inputs: formulas(column_number, name, factors, slope, intercept, decimals),
--   column_values(position, basket, size, numbers)
-- Output: name, position, text; one row per column and row that has a number there
with sums as (
    select
        basket,
        column_number,
        coalesce(fsum(case
            when len(factors) = 0 then size
            else numbers[factors[1]]
                * if(len(factors) > 1, numbers[factors[2]], 1)
                * if(len(factors) > 2, numbers[factors[3]], 1)
        end), 0) as amount
    from $column_values, $formulas
    group by basket, column_number
)
select
    name,
    position,
    regexp_replace(
        (round(round(slope * amount + intercept, 8), decimals) + 0)::varchar, '\.0$$', ''
    ) as text
from $formulas
join sums using (column_number)
join $column_values using (basket)
where numbers[column_number] is not null
