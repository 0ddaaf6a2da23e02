-- Combine the audit's metrics.
-- Inputs: hiding_failure(*), damage(*), dissimilarity(*), weakness(*)
-- Output: *; one row
select *
from $hiding_failure as hiding_failure
cross join $damage as damage
cross join $dissimilarity as dissimilarity
cross join $weakness as weakness
