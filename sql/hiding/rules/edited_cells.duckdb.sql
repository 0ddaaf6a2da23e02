-- Run a rule-based method in one UDF call, and decode each edited cell to its most frequent
-- variant.
-- Inputs: indexed_baskets(basket, basket_index, codes),
--   encoded_secrets(pattern, itemset, antecedent, draw),
--   item_variants(normalized_item, item, code), threshold(threshold), seed_row(seed),
--   compute_edits, method, min_confidence, margin
-- Output: basket, normalized_item, item, was_present; one row per edited cell
with changes as (
    select unnest($compute_edits(
        (select list({'basket_index': basket_index, 'codes': codes}) from $indexed_baskets),
        (select list(secrets) from $encoded_secrets as secrets),
        (select threshold from $threshold),
        (select md5(seed) from $seed_row),
        $method,
        $min_confidence,
        $margin
    ), max_depth := 2)
)
select basket, normalized_item, item, was_present
from changes join $indexed_baskets using (basket_index) join $item_variants using (code)
