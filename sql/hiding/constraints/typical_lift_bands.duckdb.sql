-- Compute the interquartile range of the lifts of each secret's peers: the non-sensitive itemsets
-- of its length whose item supports are nearest to its own. A secret with an item that never occurs
-- needs no peers. Without peers the band is 0, so the secret must stay absent.
-- Inputs: itemsets(itemset_index, itemset, count), sensitive_itemsets(basket), basket_count(baskets),
--   distinct_items(pattern, normalized_item), item_variants(normalized_item, code),
--   matching_lines(basket, code), max_peer_count
-- Output: pattern, peer_count, lower_lift, upper_lift; one row per secret of several items
with single_items as (
    select itemset[1] as code, ln(count / baskets) as log_support from $itemsets, $basket_count
    where len(itemset) = 1
),
non_sensitive as (
    select
        itemset_index,
        list_sort(list(log_support), 'asc') as log_supports,
        exp(ln(count / baskets) - list_sum(log_supports)) as lift
    from (select itemset_index, count, unnest(itemset) as code from $itemsets where len(itemset) > 1)
    join single_items using (code)
    cross join $basket_count
    where itemset_index not in (select basket from $sensitive_itemsets)
    group by itemset_index, count, baskets
),
item_supports as (
    select
        pattern,
        count(basket) > 0 as occurs,
        ln(greatest(count(distinct basket), 1) / greatest(baskets, 1)) as log_support
    from $distinct_items left join $item_variants using (normalized_item)
    left join $matching_lines using (code) cross join $basket_count
    group by pattern, normalized_item, baskets
),
secrets as (
    select pattern, bool_and(occurs) as needs_peers, list_sort(list(log_support), 'asc') as log_supports
    from item_supports
    group by pattern
    having count(*) > 1
),
nearest as (
    select
        pattern,
        needs_peers,
        min_by(
            non_sensitive.lift,
            (list_distance(secrets.log_supports, non_sensitive.log_supports), itemset_index),
            $max_peer_count
        ) filter (itemset_index is not null) as lifts
    from secrets left join non_sensitive on len(non_sensitive.log_supports) = len(secrets.log_supports)
    group by pattern, needs_peers
)
select
    pattern,
    if(needs_peers, coalesce(len(lifts), 0), null) as peer_count,
    coalesce(list_aggregate(lifts, 'quantile_cont', 0.25), 0) as lower_lift,
    coalesce(list_aggregate(lifts, 'quantile_cont', 0.75), 0) as upper_lift
from nearest
