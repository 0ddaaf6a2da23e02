-- Number the columns of a table from packed_columns.
-- Inputs: packed_table(ppdm_column_names)
-- Output: name, column_number; one row per column, or none if the table is empty
select unnest(ppdm_column_names) as name, generate_subscripts(ppdm_column_names, 1) as column_number
from (select ppdm_column_names from $packed_table limit 1)
