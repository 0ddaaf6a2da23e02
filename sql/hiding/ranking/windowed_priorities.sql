-- Convert priorities to quantiles within each window of `window_size` baskets, so that the same
-- fraction of a secret's supporting baskets is edited in every window.
-- Inputs: basket_priorities(pattern, basket, priority), lines(basket),
--   sensitive_baskets(basket, tie_breaker), window_size
-- Output: pattern, basket, priority; one row per secret and supporting basket
with numbered as (
    select basket, row_number() over (order by basket asc) - 1 as basket_index
    from (select distinct basket from $lines as lines) as baskets
),
windowed as (
    select
        priorities.*,
        sensitive.tie_breaker,
        numbered.basket_index - numbered.basket_index % $window_size as window_start
    from $basket_priorities as priorities
    join numbered on numbered.basket = priorities.basket
    join $sensitive_baskets as sensitive on sensitive.basket = priorities.basket
)
select
    pattern,
    basket,
    (cast(row_number() over (
        partition by pattern, window_start order by priority asc, tie_breaker asc) as double) - 0.5
    )
    / count(*) over (partition by pattern, window_start) as priority
from windowed
