-- List every check of the verdict: a secret's count in a group, and the highest count allowed.
-- Inputs: patterns(position, itemset), pattern_ids(position, pattern),
--   bounds(pattern, slice, measure, count, highest)
-- Output: position, secret, slice, measure, count, highest, hidden; one row per secret and bound
select
    position,
    itemset as secret,
    nullif(slice, '') as slice,
    measure,
    count,
    highest,
    count <= highest as hidden
from $patterns join $pattern_ids using (position) join $bounds using (pattern)
