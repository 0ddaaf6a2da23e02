-- Report the first item of a secret that the data lacks. This is the only error message that may
-- name an item of a secret.
-- Inputs: normalized_items(position, item, normalized_item), item_variants(item, normalized_item)
-- Output: message; at most one row
with unknown as (
    select item, normalized_item
    from $normalized_items anti join $item_variants using (normalized_item)
    order by position asc, normalized_item asc
    limit 1
)
select
    format(
        'The item "{}" is not in the data{}. Correct it, or set missing to "ignore".',
        unknown.item::varchar,
        (
            select '; the nearest spellings are "' || array_to_string(max_by(
                known.item::varchar,
                (
                    jaro_winkler_similarity(known.normalized_item, unknown.normalized_item),
                    known.normalized_item
                ),
                3
            ), '", "') || '"'
            from $item_variants as known
        )
    ) as message
from unknown
where exists (from $item_variants)
