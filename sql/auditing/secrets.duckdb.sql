-- Report each secret's verdict, and its measures in the original and the release.
-- returns_at is rounded down, so that mining at that support still finds the secret.
-- Inputs: patterns(position, itemset, antecedent, consequent), pattern_ids(position, pattern),
--   verdicts(pattern, hidden, threshold, status),
--   original_measures(position, whole_count, whole_support, confidence, lift),
--   released_measures(position, whole_count, whole_support, confidence, lift),
--   basket_count(baskets)
-- Output: position, secret, antecedent, consequent, hidden, threshold, count_before, count_after,
--   support_before, support_after, confidence_before, confidence_after, lift_before, lift_after,
--   returns_at, status; one row per secret as given
select
    position,
    patterns.itemset as secret,
    patterns.antecedent,
    patterns.consequent,
    verdicts.hidden,
    verdicts.threshold,
    original.whole_count as count_before,
    released.whole_count as count_after,
    original.whole_support as support_before,
    released.whole_support as support_after,
    original.confidence as confidence_before,
    released.confidence as confidence_after,
    original.lift as lift_before,
    released.lift as lift_after,
    nullif(released.whole_count::hugeint * 1e12::hugeint // greatest(total.baskets, 1), 0) / 1e12 as returns_at,
    verdicts.status
from $patterns as patterns
join $pattern_ids using (position)
join $verdicts as verdicts using (pattern)
join $original_measures as original using (position)
join $released_measures as released using (position)
cross join $basket_count as total
