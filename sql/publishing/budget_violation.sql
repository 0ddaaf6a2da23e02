-- Report that an aggregate of the rows, such as the number of edits, exceeds a budget.
-- Inputs: rows(*), aggregate, unit, option, budget
-- Output: message; one row if the budget is exceeded, otherwise none
select
    'Hiding would take ' || cast(total as varchar) || ' ' || $unit || ', over the ' || $option || ' of '
    || cast($budget as varchar) || ', so nothing was released. '
    || 'Raise it, relax the limits, or hide fewer secrets.' as message
from (select $aggregate as total from $rows as measured_rows) as totals
where total > $budget
