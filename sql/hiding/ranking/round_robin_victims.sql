-- Choose victims round-robin: from basket to basket, cycle through the secret's items in random
-- order.
-- Inputs: selected_baskets(pattern, basket, tie_breaker), distinct_items(pattern, normalized_item),
--   seed_row(seed)
-- Output: basket, normalized_item; one row per secret and selected basket
with shuffled_items as (
    select
        secret_items.pattern,
        secret_items.normalized_item,
        count(*) over (partition by secret_items.pattern) as length,
        row_number() over (
            partition by secret_items.pattern
            order by md5(
                seed_row.seed || ':' || cast(secret_items.pattern as varchar) || ':' || secret_items.normalized_item
            ) asc
        ) - 1 as item_index
    from $distinct_items as secret_items
    cross join $seed_row as seed_row
),
numbered as (
    select
        pattern,
        basket,
        row_number() over (partition by pattern order by tie_breaker asc) - 1 as basket_index
    from $selected_baskets as selected
)
select numbered.basket, shuffled_items.normalized_item
from numbered
join shuffled_items on shuffled_items.pattern = numbered.pattern
where numbered.basket_index % shuffled_items.length = shuffled_items.item_index
