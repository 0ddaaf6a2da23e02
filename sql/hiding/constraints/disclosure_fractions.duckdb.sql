-- Assign each secret its `disclosure` fraction. A secret that is listed twice gets the smaller one.
-- Inputs: pattern_ids(position, pattern), disclosure_fractions
-- Output: pattern, fraction; one row per secret
select
    pattern,
    min($disclosure_fractions[least(position, len($disclosure_fractions))]::decimal(25, 24)) as fraction
from $pattern_ids
group by pattern
