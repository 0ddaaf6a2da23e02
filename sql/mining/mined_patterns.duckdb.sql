-- Call the kernel once on all baskets, and decode the dictionary positions in its patterns to
-- items.
-- Inputs: packed_baskets(chunk), item_values(item_values), ancestor_codes(ancestors),
--   dictionary(item, code), groups(label, number), mine, query, columns
-- Output: *; one row per pattern
select $columns
from
    (
        select unnest($mine(list(chunk), $query, (from $item_values), (from $ancestor_codes)))
            as pattern
        from $packed_baskets
    ),
    (select list(item order by code asc) as items from $dictionary) as decoder,
    (select list(label order by number asc) as labels from $groups) as grouping_labels
