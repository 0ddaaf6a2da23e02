-- Read each line's label in some kept columns, normalized like the items of secrets.
-- text_expression reads a cell in the column column_number, and normalized_label normalizes
-- label_text.
-- Inputs: cells(basket, item, is_list, *), numbered_columns(column_number, name), text_expression,
--   normalized_label
-- Output: column_number, name, basket, item, label; one row per column and line with a label
select column_number, name, basket, item, label
from (
    select column_number, name, basket, item, $normalized_label as label
    from (
        select kept_columns.column_number, kept_columns.name, basket, item, $text_expression as label_text
        from $cells as cells
        cross join $numbered_columns as kept_columns
        where not is_list
    ) as texts
) as labeled
where label <> ''
