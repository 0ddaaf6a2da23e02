-- Choose as the victim the item that the most secrets in the basket share. Ties break at random.
-- Inputs: selected_baskets(pattern, basket, tie_breaker), supporting_baskets(pattern, basket),
--   quotas(pattern, required_reduction), distinct_items(pattern, normalized_item)
-- Output: basket, normalized_item; one row per secret and selected basket
with secret_counts as (
    select supporting.basket, secret_items.normalized_item, count(*) as secret_count
    from $supporting_baskets as supporting
    join (select distinct pattern from $quotas as quotas where required_reduction > 0) as unsatisfied
        on unsatisfied.pattern = supporting.pattern
    join $distinct_items as secret_items on secret_items.pattern = supporting.pattern
    where exists (select 1 from $selected_baskets as selected where selected.basket = supporting.basket)
    group by supporting.basket, secret_items.normalized_item
),
ranked as (
    select
        selected.basket,
        secret_items.normalized_item,
        row_number() over (
            partition by selected.pattern, selected.basket
            order by secret_counts.secret_count desc, md5(selected.tie_breaker || secret_items.normalized_item) asc
        ) as item_rank
    from $selected_baskets as selected
    join $distinct_items as secret_items on secret_items.pattern = selected.pattern
    join secret_counts
        on secret_counts.basket = selected.basket
            and secret_counts.normalized_item = secret_items.normalized_item
)
select basket, normalized_item from ranked where item_rank = 1
