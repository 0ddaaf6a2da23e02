-- Map a user's table to the internal columns. `record` has every column read, even if private.
-- Coalescing with a literal converts an ENUM, whose type lists every value, to text, and leaves
-- other types unchanged.
-- Inputs: table(*), basket_sql, item_sql, record_columns
-- Output: position, basket, cell, record; one row per input row
select
    row_number() over () - 1 as position,
    $basket_sql as basket,
    $item_sql as cell,
    struct_pack(*columns(*)) as record
from (
    select cast_to_type(
        columns($record_columns), coalesce(columns($record_columns), '')
    ) as '\0'
    from $table
) as source
