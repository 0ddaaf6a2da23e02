-- Give all variants of a normalized item one code, as a recipient would merge them.
-- Inputs: item_variants(item, normalized_item, code)
-- Output: item, normalized_item, code; one row per item
select item, normalized_item, min(code) over (partition by normalized_item) as code
from $item_variants as item_variants
