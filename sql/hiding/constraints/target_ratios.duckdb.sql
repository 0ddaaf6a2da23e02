-- Draw the target ratio of each ratio limit in each group, in the margin under the limit. A typical
-- lift in the whole table is drawn in the inner 60% of its band, which leaves room for rounding.
-- Inputs: ratios(limit_id, pattern, ratio, min_ratio), quotas(quota_id, pattern, slice),
--   random_draws(pattern, slice, count, draw), group_sizes(slice, baskets, min_threshold), margin
-- Output: limit_id, quota_id, slice, count, baskets, exempt_count, ratio; one row per ratio limit and
--   group
select
    ratios.limit_id,
    quotas.quota_id,
    quotas.slice,
    draws.count,
    sizes.baskets,
    sizes.min_threshold - 1 as exempt_count,
    case
        when ratios.min_ratio is null then ratios.ratio * (1 - $margin::double * (1 + draws.draw))
        when quotas.slice = '' then ratios.min_ratio + (ratios.ratio - ratios.min_ratio) * (0.2 + 0.6 * draws.draw)
        else ratios.ratio
    end as ratio
from $ratios as ratios
join $quotas as quotas using (pattern)
join $random_draws as draws using (pattern, slice)
join $group_sizes as sizes using (slice)
