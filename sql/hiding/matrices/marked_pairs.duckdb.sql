-- Mark one pair in each secret that needs edits. Its `victim` is deleted where its `partner`
-- occurs. Prefer a pair that is a secret itself, then one in the most other secrets, then one in
-- the fewest non-sensitive itemsets.
-- Inputs: distinct_items(pattern, normalized_item), quotas(pattern, required_reduction),
--   non_sensitive_items(itemset_index, normalized_item), seed_row(seed)
-- Output: pattern, partner, victim; one row per secret of several items that needs edits
with unsatisfied as (
    select *, count(*) over (partition by pattern) as length
    from $distinct_items
    where pattern in (select pattern from $quotas where required_reduction > 0)
),
pairs as (
    select pattern, item_a.length, item_a.normalized_item as item_a, item_b.normalized_item as item_b
    from unsatisfied as item_a
    join unsatisfied as item_b using (pattern)
    where item_a.normalized_item < item_b.normalized_item
),
uncovered_pairs as (
    from pairs
    where length = 2
        or pattern not in (select pattern from pairs semi join (from pairs where length = 2) using (item_a, item_b))
),
pair_usage as (
    select item_a.normalized_item as item_a, item_b.normalized_item as item_b, count(*) as itemset_count
    from $non_sensitive_items as item_a
    join $non_sensitive_items as item_b using (itemset_index)
    where item_a.normalized_item < item_b.normalized_item
    group by all
),
marked as (
    select pattern, item_a, item_b, md5(seed || item_a || '/' || item_b) as tie_breaker
    from pairs
    join (
        select item_a, item_b, min(length) = 2 as is_secret, count(*) as secret_count from uncovered_pairs group by all
    ) using (item_a, item_b)
    left join pair_usage using (item_a, item_b)
    cross join $seed_row
    qualify row_number() over (
        partition by pattern
        order by is_secret desc, secret_count desc, coalesce(itemset_count, 0) asc, tie_breaker asc
    ) = 1
),
directed_pairs as (
    select pattern, unnest([item_a, item_b]) as victim, unnest([item_b, item_a]) as partner, tie_breaker from marked
)
-- The victim is the item in fewer non-sensitive itemsets, then the one in more marked pairs.
select pattern, partner, victim
from directed_pairs
join (select victim, count(distinct partner) as partner_count from directed_pairs group by victim) using (victim)
left join (
    select normalized_item as victim, count(*) as itemset_count
    from $non_sensitive_items
    group by normalized_item
) using (victim)
qualify row_number() over (
    partition by pattern
    order by coalesce(itemset_count, 0) asc, partner_count desc, md5(tie_breaker || victim) asc
) = 1
