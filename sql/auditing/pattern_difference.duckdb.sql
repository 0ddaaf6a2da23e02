-- Select the mined patterns that match no excluded pattern in join_columns.
-- Inputs: mined_patterns(*), excluded_patterns(*), join_columns
-- Output: *; one row per remaining pattern
select * from $mined_patterns anti join $excluded_patterns using ($join_columns)
