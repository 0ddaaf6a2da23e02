-- Report the requested columns that a table lacks.
-- Inputs: table(*), column_names
-- Output: message; one row per missing column
with columns as (select column_name as name from (describe select * from $table))
select
    format(
        'The data has no column "{}". Its columns are: "{}". Name yours with basket, item and '
        || 'keep; if each row is a basket and has no id, set basket to NULL.',
        requested_name,
        (select string_agg(name, '", "') from columns)
    ) as message
from (select unnest($column_names) as requested_name)
where lower(requested_name) not in (select lower(name) from columns)
