-- Select the columns that a recipient could regroup by. excluded_names and id_parts are lists of
-- lowercase names.
-- Inputs: numbered_columns(column_number, name), excluded_names, id_parts
-- Output: column_number, name, is_id_part; one row per column
select column_number, name, list_contains($id_parts::varchar[], lower(name)) as is_id_part
from $numbered_columns
where not list_contains($excluded_names::varchar[], lower(name))
