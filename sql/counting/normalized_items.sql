-- Add the text by which items are matched. Despite its name, `normalized_item` is the item's
-- plain text if the caller matches exact spellings, as `support` does.
-- Inputs: rows(item, *), normalized_item_sql
-- Output: *, normalized_item; one row per input row
select *, $normalized_item_sql as normalized_item from $rows as source
