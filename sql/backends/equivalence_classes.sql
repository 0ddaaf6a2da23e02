-- List a column's distinct texts (variants), each with the lowest text of a value that equals it.
-- Inputs: table(*), column, column_text
-- Output: typed_value, variant, representative; one row per variant
select typed_value, variant, min(variant) over (partition by typed_value) as representative
from (
    select distinct $column as typed_value, $column_text as variant
    from $table as source
    where $column is not null
) as variants
