-- Plan the recipient's searches: one for each secret length in the whole table, and in the groups
-- where such a secret can be found. The groups share one limit on itemsets, so that their number
-- does not determine the cost.
-- Inputs: group_thresholds(slice, threshold), group_counts(pattern, slice, count),
--   secret_lengths(pattern, length), threshold_divisor, min_search_count, max_groups, max_itemsets,
--   max_group_itemsets
-- Output: search, slice, length, min_count, max_itemsets; one row per search
with min_counts as (
    select slice, least(threshold, greatest(ceil(threshold / $threshold_divisor), $min_search_count))::bigint as min_count
    from $group_thresholds
),
selected as (
    select slice, length, min_count
    from $group_counts join min_counts using (slice) join $secret_lengths using (pattern)
    where slice = '' or (count >= min_count and length > 1)
    group by slice, length, min_count
    qualify row_number() over (partition by length order by slice <> '' asc, max(count) / min_count desc, slice asc)
        <= 1 + $max_groups
)
select
    row_number() over (order by slice asc, length asc)::integer as search,
    *,
    if(slice = '', $max_itemsets, least($max_itemsets, $max_group_itemsets // count(*) over (partition by length)))
        as max_itemsets
from selected
