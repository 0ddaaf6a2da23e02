-- Encode each secret whose items all occur in the data, and compute its maximum allowed count.
-- Inputs: distinct_items(pattern, normalized_item),
--   canonical_codes(normalized_item, canonical_code), quotas(pattern, required_reduction),
--   counts(pattern, count)
-- Output: secret, highest; one row per secret with a quota
with secrets as (
    select pattern, list_sort(list(distinct canonical_code), 'asc') as secret
    from $distinct_items left join $canonical_codes using (normalized_item)
    group by pattern
    having count(canonical_code) = count(*)
)
select secret, (count - required_reduction)::bigint as highest
from secrets join $quotas using (pattern) join $counts using (pattern)
