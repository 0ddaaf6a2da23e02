-- Attribute the failures of predicting rules to the secret items that they predict.
-- Inputs: failures(pattern, key_id, slice, measure, count, highest),
--   predicting_rules(position, secret), pattern_ids(position, pattern)
-- Output: pattern, key_id, slice, measure, count, highest; the worst rule per secret and key
select secret as pattern, key_id, slice, measure, count, highest
from $failures join $pattern_ids using (pattern) join $predicting_rules using (position)
qualify row_number() over (partition by secret, key_id order by count - highest desc, count desc) = 1
