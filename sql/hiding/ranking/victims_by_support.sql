-- Choose each secret's least frequent item as its victim or, if `sign` is -1, its most frequent.
-- Inputs: selected_baskets(pattern, basket), distinct_items(pattern, normalized_item),
--   item_supports(normalized_item, count), sign
-- Output: basket, normalized_item; one row per secret and selected basket
with ranked as (
    select
        secret_items.pattern,
        secret_items.normalized_item,
        row_number() over (
            partition by secret_items.pattern
            order by $sign * supports.count asc, md5(secret_items.normalized_item) asc
        ) as item_rank
    from $distinct_items as secret_items
    join $item_supports as supports on supports.normalized_item = secret_items.normalized_item
)
select selected.basket, ranked.normalized_item
from $selected_baskets as selected
join ranked on ranked.pattern = selected.pattern
where ranked.item_rank = 1
