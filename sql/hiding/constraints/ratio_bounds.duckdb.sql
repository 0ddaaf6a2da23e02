-- Compute each secret's maximum count under each ratio limit in each group. Counts below
-- `min_threshold` are exempt. The multiplier 1 + 1e-12 allows a count that equals its bound despite
-- floating-point error.
-- Inputs: ratios(limit_id, pattern, measure, ratio), group_counts(pattern, slice, count),
--   group_sizes(slice, baskets, min_threshold), factors(limit_id, position),
--   factor_ids(position, pattern), factor_counts(pattern, slice, count)
-- Output: pattern, slice, measure, count, highest; one row per ratio limit and group
select
    ratios.pattern,
    counts.slice,
    ratios.measure,
    counts.count,
    greatest(sizes.min_threshold - 1, floor(least(
        sizes.baskets,
        ratios.ratio * sizes.baskets * product(factor_counts.count / greatest(sizes.baskets, 1)) * (1 + 1e-12)
    )))::bigint as highest
from $ratios as ratios
join $group_counts as counts using (pattern)
join $group_sizes as sizes using (slice)
join $factors as factors using (limit_id)
join $factor_ids as ids using (position)
join $factor_counts as factor_counts
    on factor_counts.pattern = ids.pattern and factor_counts.slice = counts.slice
group by ratios.limit_id, ratios.pattern, ratios.measure, ratios.ratio, counts.slice, counts.count,
    sizes.baskets, sizes.min_threshold
