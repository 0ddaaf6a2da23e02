-- Number the rows of a table of mined patterns from 1.
-- Inputs: table(*)
-- Output: ppdm_position, *; one row per input row
select row_number() over () as ppdm_position, * from $table
