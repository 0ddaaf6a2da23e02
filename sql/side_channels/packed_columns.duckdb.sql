-- Add the names and the texts of all columns as two lists, because a macro is planned without
-- knowing the columns.
-- Inputs: table(*)
-- Output: *, ppdm_column_names, ppdm_column_texts; one row per input row
select
    *,
    list_value(unpack(alias(columns(*)))) as ppdm_column_names,
    list_value(unpack(columns(*)::varchar)) as ppdm_column_texts
from $table
