-- Add each row's 0-based index. The rows must arrive in order.
-- Inputs: rows(*)
-- Output: *, ppdm_position; one row per input row
select *, row_number() over () - 1 as ppdm_position from $rows as input_rows
