-- Serialize the codes of each item's ancestors as JSON for a kernel, indexed by code.
-- Inputs: item_variants(code, normalized_item), ancestry(normalized_item, normalized_ancestor)
-- Output: ancestors; one row
with ancestors as (
    select descendants.code, list(categories.code) as codes
    from $item_variants as descendants
    join $ancestry as ancestry on ancestry.normalized_item = descendants.normalized_item
    join $item_variants as categories
        on categories.normalized_item = ancestry.normalized_ancestor
    group by descendants.code
)
select coalesce(to_json(list(coalesce(codes, []) order by code asc))::varchar, '[]') as ancestors
from $item_variants left join ancestors using (code)
