-- Rank each secret among the non-sensitive itemsets of each search. Ranks are null if the search
-- did not find it. Without a threshold, no count sets a secret apart, so all itemsets are ranked by
-- count.
-- The windows are sums, because a filtered count over a window is many times slower in DuckDB.
-- Inputs: search_results(number, search, count, lift), searches(search, slice, length),
--   group_thresholds(slice, threshold), contained_secrets(number, pattern, length),
--   secret_lengths(pattern, length), has_threshold
-- Output: pattern, length, slice, rank_by_count, rank_by_high_lift, rank_by_low_lift,
--   non_sensitive_count, infrequent_count; one row per pattern and search of its length
with classified as (
    select
        itemsets.number,
        search,
        count,
        lift,
        sensitive.number is null as is_non_sensitive,
        is_non_sensitive and (count < threshold or not $has_threshold) as is_infrequent
    from $search_results as itemsets
    join $searches using (search)
    join $group_thresholds using (slice)
    left join (select distinct number from $contained_secrets) as sensitive on sensitive.number = itemsets.number
),
ranked as (
    select
        number,
        search,
        (sum(is_infrequent::integer) over (partition by search order by count desc))::bigint as rank_by_count,
        (sum(is_non_sensitive::integer) over (partition by search order by lift desc))::bigint as rank_by_high_lift,
        (sum(is_non_sensitive::integer) over (partition by search order by lift asc))::bigint as rank_by_low_lift
    from classified
),
secrets as (
    select * from $contained_secrets join ranked using (number) join $searches using (search, length)
),
totals as (
    select search, count(*) filter (is_non_sensitive) as non_sensitive_count, count(*) filter (is_infrequent) as infrequent_count
    from classified
    group by search
)
select
    pattern,
    length,
    searches.slice,
    rank_by_count,
    rank_by_high_lift,
    rank_by_low_lift,
    coalesce(non_sensitive_count, 0) as non_sensitive_count,
    coalesce(infrequent_count, 0) as infrequent_count
from $secret_lengths
join $searches as searches using (length)
left join totals using (search)
left join secrets using (pattern, search, length)
