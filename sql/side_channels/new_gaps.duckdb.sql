-- Report each numbering with a gap, or a first number, that the original did not have.
-- Inputs: original_integers(column_number, basket, value, distance),
--   remaining_integers(column_number, basket, value, distance),
--   numberings(column_number, name, step, is_table_wide), can_rewrite
-- Output: message; one row per column with a new gap
with new_gaps as (
    select column_number, basket, value, distance
    from $remaining_integers join $numberings using (column_number)
    where distance is distinct from step
    except
    select column_number, basket, value, distance
    from $original_integers join $numberings using (column_number)
    where distance is distinct from step
)
select
    format(
        'The kept column "{0}" numbers the {1}, so its gaps would show where items were deleted. '
        || if($can_rewrite, 'Renumber it with renumber=["{0}"], or leave', 'Leave')
        || ' it out of keep.',
        name,
        case when is_table_wide then 'rows of the table' else 'lines of each basket' end
    ) as message
from $numberings
semi join new_gaps using (column_number)
