-- Compute the fraction of the secrets violating a limit in the original that violate one in the
-- release.
-- Inputs: original_bounds(pattern, count, highest), bounds(pattern, count, highest)
-- Output: hiding_failure; one row
select
    cast(count(released.pattern) as double) / greatest(count(*), 1) as hiding_failure
from (select distinct pattern from $original_bounds as bounds where count > highest) as original
left join (
    select distinct pattern from $bounds as bounds where count > highest
) as released on released.pattern = original.pattern
