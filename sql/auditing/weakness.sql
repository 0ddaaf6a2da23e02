-- Compute the fraction of the newly infrequent secrets whose pairs all remain frequent.
-- Inputs: pair_supports(secret, count), original_counts(pattern, count),
--   released_counts(pattern, count), original_threshold(threshold), released_threshold(threshold)
-- Output: weakness; one row
with rarest_pairs as (
    select secret, min(count) as count from $pair_supports as pairs group by secret
)
select
    cast(coalesce(sum(case when rarest_pairs.count >= released_threshold.threshold then 1 end), 0) as double)
    / greatest(count(*), 1) as weakness
from $original_counts as original
join $released_counts as released on released.pattern = original.pattern
left join rarest_pairs on rarest_pairs.secret = original.pattern
cross join $original_threshold as original_threshold
cross join $released_threshold as released_threshold
where original.count >= original_threshold.threshold and released.count < released_threshold.threshold
