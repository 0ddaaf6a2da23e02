-- Encode each secret and add its draw. A secret with an item that never occurs is already hidden.
-- Inputs: normalized_items(position, normalized_item), antecedent_items(position, normalized_item),
--   canonical_codes(normalized_item, canonical_code), pattern_ids(position, pattern),
--   random_draws(pattern, draw)
-- Output: pattern, itemset, antecedent, draw; one row per secret whose items all occur
with item_codes as (select distinct normalized_item, canonical_code from $canonical_codes),
antecedents as (
    select position, list(distinct canonical_code) as antecedent
    from $antecedent_items join item_codes using (normalized_item)
    group by position
),
itemsets as (
    select position, list(distinct canonical_code) as itemset
    from $normalized_items left join item_codes using (normalized_item)
    group by position
    having count(canonical_code) = count(*)
)
select distinct
    pattern,
    list_sort(itemset, 'asc') as itemset,
    list_sort(coalesce(antecedent, []), 'asc') as antecedent,
    draw::varchar as draw
from itemsets
left join antecedents using (position) join $pattern_ids using (position) join $random_draws using (pattern)
