-- Replace the values of one column with their new texts, cast to the column's type.
-- Inputs: rows(ppdm_position, *), new_values(name, position, text), column, name
-- Output: *; one row per input row
select ppdm_rows.* replace (
    coalesce(cast_to_type(ppdm_values.text, ppdm_rows.$column), ppdm_rows.$column) as $column
)
from $rows as ppdm_rows
left join $new_values as ppdm_values
    on ppdm_values.position = ppdm_rows.ppdm_position and ppdm_values.name = $name
