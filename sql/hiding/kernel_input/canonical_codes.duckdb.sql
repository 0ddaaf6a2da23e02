-- Map all variants of a secret's item to the code of the most frequent one, so that a kernel treats
-- them as one item. Other items keep their code.
-- Inputs: item_variants(normalized_item, code, line_count), distinct_items(normalized_item)
-- Output: normalized_item, code, canonical_code; one row per item
select
    normalized_item,
    code,
    case
        when normalized_item in (select normalized_item from $distinct_items)
        then first(code) over (partition by normalized_item order by line_count desc, code asc)
        else code
    end as canonical_code
from $item_variants
