-- Find a secret's item that the release lacks while it has a new item on about as many rows.
-- Inputs: absent_items(normalized_item), original_variants(normalized_item, line_count),
--   released_variants(normalized_item, line_count)
-- Output: message; at most one row
with removed as (
    select sum(original.line_count) as line_count
    from $original_variants as original
    join $absent_items as absent on absent.normalized_item = original.normalized_item
    group by original.normalized_item
),
added as (
    select sum(released.line_count) as line_count
    from $released_variants as released
    where not exists (
        select 1
        from $original_variants as original
        where original.normalized_item = released.normalized_item
    )
    group by released.normalized_item
)
select
    'The release lacks an item of a secret, and has a new item in about as many rows, so that item '
    || 'may be renamed, not hidden. Give the release the item names of the original.' as message
from removed
where removed.line_count <= 2 * (select max(line_count) from added)
having count(*) > 0
