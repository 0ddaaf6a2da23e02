-- Give each item a key without punctuation and padding zeros, also in a `column=value` item.
-- Inputs: items(normalized_item), punctuation
-- Output: normalized_item, comparison_key; one row per input row
select
    normalized_item,
    case when bare_item like '%.%' then rtrim(rtrim(bare_item, '0'), '.') else bare_item end
        as comparison_key
from (
    select
        normalized_item,
        regexp_replace(ltrim(translate(normalized_item, $punctuation, ''), '0'), '=0+', '=')
            as bare_item
    from $items as items
) as bare_items
