-- Report each required column that the table lacks.
-- Inputs: table(), required_names
-- Output: message; one row per missing column
with columns as (select column_name as name from (describe select * from $table))
select
    format(
        'The data has no column "{}". Its columns are: "{}". Set sequence, order and item to the column names.',
        required_name,
        (select string_agg(name, '", "') from columns)
    ) as message
from (select unnest($required_names) as required_name)
where lower(required_name) not in (select lower(name) from columns)
