-- Match each pattern's normalized items to the items of the data. `rarity_rank` is 1 for the item
-- on the fewest lines. Each normalized item has one `bit` of a signature, which others may share.
-- Inputs: distinct_items(pattern, normalized_item),
--   item_variants(normalized_item, item, code, line_count)
-- Output: pattern, normalized_item, length, bit, rarity_rank, item, code; one row per pattern and
--   matching item
with ranked as (
    select
        distinct_items.pattern,
        distinct_items.normalized_item,
        count(*) over (partition by distinct_items.pattern) as length,
        cast(1 as bigint) << cast(
            dense_rank() over (order by distinct_items.normalized_item asc) % 62 as integer
        ) as bit,
        row_number() over (
            partition by distinct_items.pattern
            order by
                coalesce(sum(item_variants.line_count), 0) asc,
                distinct_items.normalized_item asc
        ) as rarity_rank
    from $distinct_items as distinct_items
    left join $item_variants as item_variants
        on item_variants.normalized_item = distinct_items.normalized_item
    group by distinct_items.pattern, distinct_items.normalized_item
)
select ranked.*, item_variants.item, item_variants.code
from ranked
join $item_variants as item_variants on item_variants.normalized_item = ranked.normalized_item
