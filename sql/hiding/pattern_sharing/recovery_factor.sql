-- Compute the fraction of secrets that some pattern contains (backward inference), or that have
-- three or more items and each of their pairs in some pattern (forward inference).
-- Inputs: counts(pattern, count), pair_supports(secret, count)
-- Output: recovery_factor; one row
with min_pair_counts as (
    select secret, min(count) as count from $pair_supports as pairs group by secret
)
select
    cast(count(case when counts.count > 0 or min_pair_counts.count > 0 then 1 end) as double)
    / greatest(count(*), 1) as recovery_factor
from $counts as counts
left join min_pair_counts on min_pair_counts.secret = counts.pattern
