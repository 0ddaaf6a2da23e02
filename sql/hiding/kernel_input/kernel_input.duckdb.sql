-- Pack the hiding problem into one row, which `KernelInput` decodes.
-- Inputs: encoded_baskets(basket_index, codes), encoded_costs(basket_index, code, cost),
--   distinct_items(pattern, normalized_item), canonical_codes(normalized_item, canonical_code),
--   basket_indices(basket, basket_index), quotas(quota_id, pattern, required_reduction),
--   quota_baskets(quota_id, basket), itemsets(itemset, count), threshold(threshold), seed_row(seed),
--   effort
-- Output: baskets, quotas, costs, itemsets, threshold, seed, effort; one row
with secrets as (
    select pattern, list_sort(list(distinct canonical_code), 'asc') as codes
    from $distinct_items join $canonical_codes using (normalized_item)
    group by pattern
),
supporting as (
    select quota_id, list_sort(list(basket_index), 'asc') as indices
    from $quota_baskets join $basket_indices using (basket)
    group by quota_id
)
select
    (select list(baskets) from $encoded_baskets as baskets) as baskets,
    (
        select list({
            'quota_id': quota_id,
            'secret': codes,
            'supporting_baskets': indices,
            'required_reduction': required_reduction
        })
        from $quotas join secrets using (pattern) join supporting using (quota_id)
    ) as quotas,
    (select list(costs) from $encoded_costs as costs) as costs,
    (select list({'itemset': itemset, 'count': count}) from $itemsets) as itemsets,
    (select threshold from $threshold) as threshold,
    (select md5(seed) from $seed_row) as seed,
    $effort::double as effort
