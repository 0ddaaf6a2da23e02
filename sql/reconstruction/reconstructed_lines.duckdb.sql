-- Reconstruct baskets from all itemsets in one UDF call. Items are passed as text and cast back.
-- Either of count and support may be absent: the union adds it as nulls.
-- Inputs: itemsets(itemset, count, support), reconstruct_baskets, options_json
-- Output: basket, item; one row per line, and one with a null item per empty basket
with padded_itemsets as (
    from $itemsets
    union all by name
    select null as itemset, null as count, null as support where false
),
lines as (
    select unnest($reconstruct_baskets(list({
        'itemset': itemset::varchar[], 'count': count::double, 'support': support::double
    }), $options_json)) as line
    from padded_itemsets
)
select line.basket, cast_to_type(line.item, (select itemset[1] from padded_itemsets)) as item
from lines
