-- Add the columns that a table lacks as nulls, so that a check reports them instead of the binder.
-- Inputs: table(*), nulls
-- Output: *; one row per input row
select * from $table
union all by name
select $nulls where false
