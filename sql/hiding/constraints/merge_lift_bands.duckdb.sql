-- Prefer the typical lifts of an earlier release, since published baskets could exceed a new
-- estimate.
-- Inputs: computed_bands(pattern, peer_count, lower_lift, upper_lift), pattern_ids(pattern, key),
--   earlier_keys, earlier_lower_lifts, earlier_upper_lifts, max_peer_count
-- Output: pattern, key, peer_count, lower_lift, upper_lift; one row per secret of several items
with earlier as (
    select
        unnest($earlier_keys::varchar[]) as key,
        unnest($earlier_lower_lifts::double[]) as lower_lift,
        unnest($earlier_upper_lifts::double[]) as upper_lift
)
select
    pattern,
    key,
    if(earlier.key is null, computed.peer_count, $max_peer_count) as peer_count,
    coalesce(earlier.lower_lift, computed.lower_lift) as lower_lift,
    coalesce(earlier.upper_lift, computed.upper_lift) as upper_lift
from (select distinct pattern, key from $pattern_ids) as ids
join $computed_bands as computed using (pattern)
left join earlier using (key)
