-- Index the sensitive baskets from 0, in `tie_breaker` order.
-- Inputs: sensitive_baskets(basket, tie_breaker)
-- Output: basket, basket_index; one row per sensitive basket
select basket, (row_number() over (order by tie_breaker asc) - 1)::integer as basket_index from $sensitive_baskets
