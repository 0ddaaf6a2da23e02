-- Report secrets with too few peers (comparable non-sensitive itemsets) to estimate a typical lift.
-- Inputs: typical_bands(peer_count), min_peer_count
-- Output: message; one row per such secret
select
    'max_lift=''typical'' needs at least ' || cast($min_peer_count as varchar)
    || ' non-sensitive frequent itemsets as long as each secret; got ' || cast(peer_count as varchar) || '. '
    || 'Lower damage_support or the threshold, or set max_lift to a number.' as message
from $typical_bands as bands
where peer_count < $min_peer_count
