-- Assign pattern ids. Patterns with the same normalized items share an id, which does not depend on
-- the input order. `key` is the sorted hashes of these items.
-- Inputs: normalized_items(position, normalized_item)
-- Output: position, key, pattern; one row per position
with hashed as (
    select distinct position, md5(normalized_item) as hash from $normalized_items as items
),
keyed as (
    select position, string_agg(hash, '' order by hash asc) as key from hashed group by position
)
select position, key, dense_rank() over (order by key asc) as pattern from keyed
