-- List the itemsets to block: the marked pairs, and the minimal secrets of one or two items.
-- Inputs: blocked_pairs(itemset), patterns(position, itemset), pattern_ids(position, pattern),
--   minimal_secrets(pattern), inner_pairs(secret)
-- Output: position, itemset; one row per blocked itemset
with blocked as (
    select itemset from $blocked_pairs
    union all
    select min(itemset)
    from $patterns join $pattern_ids using (position) semi join $minimal_secrets using (pattern)
    where pattern not in (select secret from $inner_pairs)
    group by pattern
)
select row_number() over (order by itemset asc) as position, itemset from blocked
