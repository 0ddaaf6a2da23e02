-- Add a column's text under an alias.
-- Inputs: rows(*), column_text, alias
-- Output: *; one row per input row
select source.*, $column_text as $alias from $rows as source
