-- Replace the pattern ids in the inverted file with each secret as it was first given.
-- Inputs: inverted_file(pattern, basket, degree, size), pattern_ids(pattern, position),
--   patterns(position, itemset)
-- Output: position, secret, basket, degree, size; one row per secret and basket
select earliest.position, patterns.itemset as secret, entries.basket, entries.degree, entries.size
from $inverted_file as entries
join (
    select pattern, min(position) as position from $pattern_ids as ids group by pattern
) as earliest on earliest.pattern = entries.pattern
join $patterns as patterns on patterns.position = earliest.position
