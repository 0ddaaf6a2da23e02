-- Choose a random victim for each secret in each basket.
-- Inputs: selected_baskets(pattern, basket, tie_breaker), distinct_items(pattern, normalized_item)
-- Output: basket, normalized_item; one row per secret and selected basket
with ranked as (
    select
        selected.basket,
        secret_items.normalized_item,
        row_number() over (
            partition by selected.pattern, selected.basket
            order by md5(
                selected.tie_breaker || cast(selected.pattern as varchar) || ':' || secret_items.normalized_item
            ) asc
        ) as item_rank
    from $selected_baskets as selected
    join $distinct_items as secret_items on secret_items.pattern = selected.pattern
)
select basket, normalized_item from ranked where item_rank = 1
