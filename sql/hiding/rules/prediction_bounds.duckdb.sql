-- Bound the count of the most frequent rule that predicts each secret item. The count is 0 if none
-- does.
-- Inputs: rules(consequent, count), canonical_codes(normalized_item, code),
--   distinct_items(pattern, normalized_item), threshold(slice, threshold)
-- Output: pattern, slice, measure, count, highest; one row per secret item
with predictions as (
    select secret_items.pattern, max(rules.count) as count
    from $rules as rules
    join $canonical_codes as codes on codes.code = rules.consequent[1]
    join $distinct_items as secret_items using (normalized_item)
    group by secret_items.pattern
)
select pattern, slice, 'rule' as measure, coalesce(count, 0) as count, threshold - 1 as highest
from $distinct_items left join predictions using (pattern), $threshold
