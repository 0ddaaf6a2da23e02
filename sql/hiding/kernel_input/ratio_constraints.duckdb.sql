-- Encode each ratio limit in each group, with its factors and the sensitive baskets that support
-- them.
-- Inputs: target_ratios(limit_id, slice, *), factors(limit_id, position),
--   factor_ids(position, pattern), factor_items(pattern, normalized_item),
--   factor_supporting_baskets(pattern, slice, basket), factor_counts(pattern, slice, count),
--   canonical_codes(normalized_item, canonical_code), basket_indices(basket, basket_index)
-- Output: *, factors; one row per ratio limit and group
with factors as (
    select limit_id, position, pattern, list_sort(list(distinct canonical_code), 'asc') as items
    from $factors join $factor_ids using (position) join $factor_items using (pattern)
    join $canonical_codes using (normalized_item)
    group by all
),
factor_baskets as (
    select pattern, slice, list_sort(list(basket_index), 'asc') as supporting_baskets
    from $factor_supporting_baskets join $basket_indices using (basket)
    group by all
)
select
    targets.* exclude (slice),
    list_sort(list({
        'items': factors.items,
        'count': factor_counts.count,
        'supporting_baskets': factor_baskets.supporting_baskets
    }), 'asc') as factors
from $target_ratios as targets
join factors using (limit_id)
join $factor_counts as factor_counts using (pattern, slice)
join factor_baskets using (pattern, slice)
group by all
