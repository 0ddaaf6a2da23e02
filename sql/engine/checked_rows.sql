-- Make the rows depend on an assertion, which would never run if no step read it.
-- Inputs: rows(*), assertion(passed)
-- Output: *; one row per input row
select * from $rows as checked_rows where (select passed from $assertion as result)
