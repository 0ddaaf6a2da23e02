-- Greedy set cover: repeatedly mark the pair with the lowest cost per uncovered secret that it
-- blocks. A round marks every pair that all its uncovered secrets prefer. Covering a secret only
-- raises other pairs' cost per secret, so the result equals that of marking one pair at a time.
-- Inputs: candidate_pairs(secret, pair, itemset, cost, tie_breaker)
-- Output: itemset; one row per marked pair
with recursive rounds as (
    select *, false as is_marked from $candidate_pairs
    union all
    select secret, pair, itemset, cost, tie_breaker, bool_and(is_preferred) over (partition by pair)
    from (
        select *, row_number() over (
            partition by secret order by cost / secret_count asc, secret_count desc, tie_breaker asc
        ) = 1 as is_preferred
        from (
            select *, count(*) over (partition by pair) as secret_count
            from (select * from rounds qualify not bool_or(is_marked) over (partition by secret))
        )
    )
)
select min(itemset) as itemset from rounds where is_marked group by pair
