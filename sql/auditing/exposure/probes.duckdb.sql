-- Report each secret's rank under each probe. A single item has no lift to rank by.
-- Inputs: secret_ranks(pattern, length, slice, rank_by_count, rank_by_high_lift, rank_by_low_lift, 
--   non_sensitive_count, infrequent_count), patterns(position, itemset),
--   pattern_ids(position, pattern)
-- Output: position, probe_number, secret, probe, slice, innocent_ahead, innocent_total; one row per
--   secret as given and probe
with overall as (select * from $secret_ranks where slice = ''),
most_exposed_groups as (
    select distinct on (pattern) * from $secret_ranks
    where slice <> '' and rank_by_high_lift is not null
    order by pattern asc, rank_by_high_lift asc, non_sensitive_count desc, slice asc
),
probes as (
    select pattern, 'support' as probe, null as slice, rank_by_count as ahead, infrequent_count as total from overall
    union all
    select pattern, 'high lift', null, rank_by_high_lift, non_sensitive_count from overall where length > 1
    union all
    select pattern, 'low lift', null, rank_by_low_lift, non_sensitive_count from overall where length > 1
    union all
    select pattern, 'slice', slice, rank_by_high_lift, non_sensitive_count from most_exposed_groups where length > 1
)
select position, probe_number, itemset as secret, probe, slice, ahead as innocent_ahead, total as innocent_total
from $patterns
join $pattern_ids using (position)
cross join (values (1, 'support'), (2, 'high lift'), (3, 'low lift'), (4, 'slice')) as probe_order(probe_number, probe)
left join probes using (pattern, probe)
