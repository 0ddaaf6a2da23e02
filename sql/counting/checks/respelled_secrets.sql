-- Find an item that is not in `known_variants`, and that differs from a secret's item only in
-- punctuation or padding zeros.
-- Inputs: secret_keys(comparison_key), item_keys(normalized_item, comparison_key),
--   known_variants(normalized_item), message
-- Output: message; at most one row
select $message as message
from $item_keys as item_keys
join $secret_keys as secret_keys on secret_keys.comparison_key = item_keys.comparison_key
where secret_keys.comparison_key <> ''
    and not exists (
        select 1
        from $known_variants as known
        where known.normalized_item = item_keys.normalized_item
    )
having count(*) > 0
