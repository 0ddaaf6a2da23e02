-- Choose as each secret's victim the item that the most secrets share, and of those the least
-- frequent.
-- Inputs: selected_baskets(pattern, basket), quotas(pattern, required_reduction),
--   distinct_items(pattern, normalized_item), item_supports(normalized_item, count)
-- Output: basket, normalized_item; one row per secret and selected basket
with secret_counts as (
    select secret_items.normalized_item, count(*) as secret_count
    from $distinct_items as secret_items
    join (select distinct pattern from $quotas as quotas where required_reduction > 0) as unsatisfied
        on unsatisfied.pattern = secret_items.pattern
    group by secret_items.normalized_item
),
ranked as (
    select
        secret_items.pattern,
        secret_items.normalized_item,
        row_number() over (
            partition by secret_items.pattern
            order by secret_counts.secret_count desc, supports.count asc, md5(secret_items.normalized_item) asc
        ) as item_rank
    from $distinct_items as secret_items
    join secret_counts on secret_counts.normalized_item = secret_items.normalized_item
    join $item_supports as supports on supports.normalized_item = secret_items.normalized_item
)
select selected.basket, ranked.normalized_item
from $selected_baskets as selected
join ranked on ranked.pattern = selected.pattern
where ranked.item_rank = 1
