-- Compute the lowest frequent count in each group. Decimals keep the product exact. min_count is
-- multiplied by `baskets / scope_baskets`, unless `scope_baskets` is null (see groups/sizes.sql).
-- Inputs: group_sizes(baskets, scope_baskets, min_threshold, *), min_support, min_count
-- Output: *, threshold; one row per input row
select
    *,
    cast(greatest(
        min_threshold,
        ceil(cast($min_support as decimal(25, 24)) * cast(baskets as decimal(13, 0))),
        coalesce(
            cast(ceil(cast($min_count as double) * baskets / scope_baskets) as bigint), $min_count
        )
    ) as bigint) as threshold
from $group_sizes as group_sizes
