-- Number the kept columns from 1, in the order of the lists in column_values.
-- Inputs: names
-- Output: name, column_number; one row per column
select unnest($names) as name, unnest(range(1, len($names) + 1)) as column_number
