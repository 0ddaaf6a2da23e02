-- Select the cells that must not be deleted: a protected item in every basket, and a protected
-- pattern in enough baskets to stay frequent. Non-sensitive baskets count first, as they are never
-- edited. `supporting_baskets` and `pattern_items` are those of the protected patterns.
-- Inputs: supporting_baskets(pattern, basket), pattern_items(pattern, code, length),
--   sensitive_baskets(basket, tie_breaker), threshold(threshold)
-- Output: basket, code; one row per protected cell of a sensitive basket
with ranked as (
    select
        supporting.basket,
        supporting.pattern,
        sensitive.tie_breaker,
        row_number() over (
            partition by pattern order by sensitive.tie_breaker is not null asc, sensitive.tie_breaker asc
        ) as basket_rank
    from $supporting_baskets as supporting
    left join $sensitive_baskets as sensitive on sensitive.basket = supporting.basket
)
select distinct ranked.basket, pattern_items.code
from ranked
join $pattern_items as pattern_items on pattern_items.pattern = ranked.pattern
cross join $threshold as threshold
where ranked.tie_breaker is not null
    and (pattern_items.length = 1 or ranked.basket_rank <= threshold.threshold)
