-- Report the columns in renumber that have no integers.
-- Inputs: numbered_columns(column_number, name), numberings(column_number), names, sample_values()
-- Output: message; one row per such column
select format('renumber names "{}", which contains no integers. Leave it out of keep.', name) as message
from $numbered_columns
anti join $numberings using (column_number)
where list_contains($names, name) and exists (select 1 from $sample_values)
