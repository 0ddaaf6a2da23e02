-- Select baskets for each quota by priority until it is satisfied. Emptiable baskets come last.
-- Inputs: basket_priorities(pattern, basket, priority), quotas(quota_id, required_reduction),
--   quota_baskets(quota_id, pattern, basket), sensitive_baskets(basket, tie_breaker, can_become_empty)
-- Output: pattern, basket, tie_breaker; one row per secret and selected basket
with ranked as (
    select
        priorities.pattern,
        priorities.basket,
        sensitive.tie_breaker,
        quotas.required_reduction,
        row_number() over (
            partition by quotas.quota_id
            order by sensitive.can_become_empty asc, priorities.priority asc, sensitive.tie_breaker asc
        ) as basket_rank
    from $quota_baskets as editable
    join $quotas as quotas on quotas.quota_id = editable.quota_id
    join $basket_priorities as priorities
        on priorities.pattern = editable.pattern and priorities.basket = editable.basket
    join $sensitive_baskets as sensitive on sensitive.basket = editable.basket
    where quotas.required_reduction > 0
)
select distinct pattern, basket, tie_breaker from ranked where basket_rank <= required_reduction
