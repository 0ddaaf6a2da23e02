-- Report the secrets' items that the data lacks. Unlike the DuckDB version, this suggests no
-- similar items, since a script has no portable similarity function.
-- Inputs: normalized_items(item, normalized_item), item_variants(normalized_item)
-- Output: message; one row per unknown item of a secret
select
    'The item "' || pattern_items.item || '" is not in the data. Correct it, or set missing to "ignore".'
    as message
from $normalized_items as pattern_items
where not exists (
    select 1
    from $item_variants as known
    where known.normalized_item = pattern_items.normalized_item
)
