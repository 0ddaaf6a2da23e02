-- Read a user's taxonomy as text. A table with nulls may store its integers as floats.
-- Inputs: table(item, parent), normalized_item_sql, normalized_parent_sql, whitespace
-- Output: normalized_item, normalized_parent, parent; one row per distinct link
with links as materialized (
    select
        $normalized_item_sql as normalized_item,
        $normalized_parent_sql as normalized_parent,
        if(
            typeof(parent) in ('FLOAT', 'DOUBLE'),
            regexp_replace(parent::varchar, '\.0$$', ''),
            trim(parent::varchar, $whitespace)
        ) as spelling
    from $table
    where item is not null and spelling <> ''
),
-- A category takes its most frequent spelling.
categories as (
    select normalized_parent, max_by(spelling, (link_count, spelling)) as parent
    from (select normalized_parent, spelling, count(*) as link_count from links group by all)
    group by normalized_parent
)
select distinct normalized_item, normalized_parent, parent
from links
join categories using (normalized_parent)
