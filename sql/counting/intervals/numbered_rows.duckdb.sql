-- Number the rows, so that a kernel's results can be joined back to them.
-- Inputs: rows(*)
-- Output: ppdm_number, *; one row per input row
select row_number() over () as ppdm_number, * from $rows
