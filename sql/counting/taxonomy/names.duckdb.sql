-- List the names under which each item is counted: its own text (`is_own`) and its ancestors. An
-- item that is itself a category takes that category's spelling.
-- Inputs: items(item), ancestry(normalized_item, normalized_ancestor, ancestor),
--   normalized_item_sql
-- Output: item, name, is_own; one row per item and name
with item_texts as (
    select item, text, $normalized_item_sql as normalized_item
    from (
        select item, if(
            typeof(item) in ('FLOAT', 'DOUBLE'),
            regexp_replace(item::varchar, '\.0$$', ''),
            item::varchar
        ) as text
        from $items
    )
)
select item, coalesce(ancestor, text) as name, true as is_own
from item_texts
left join (select distinct normalized_ancestor, ancestor from $ancestry)
    on normalized_ancestor = normalized_item
union all
select item, ancestor, false from item_texts join $ancestry using (normalized_item)
